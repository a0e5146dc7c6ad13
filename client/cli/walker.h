#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/files.h"

namespace halfpixel::cli {

// Something that a Walker came upon.
struct Found {
  fs::path path;
  fs::path stem;         // The path below its input folder, without an image's extension.
  bool skipped = false;  // Hidden, or neither an image nor a .npy file.
  std::string error;     // Set if `path` is a folder that could not be read.
};

// Goes through files and folders, holding only the names in the folders it is inside.
//
// All the input folders are laid over each other, as their outputs will be, and walked as one tree
// in sorted order. Files with the same stem therefore come in a row, and finding those that would
// share an output takes no memory. A folder is listed before any of its files is returned, so
// outputs written into it are not seen.
class Walker {
 public:
  // `output` is never entered, unless it is itself one of `inputs`.
  Walker(const std::vector<std::string>& inputs, fs::path output);

  std::optional<Found> Next();

 private:
  // An input folder's part of a Level.
  struct Source {
    fs::path path;
    std::vector<FileId> ancestors;  // With itself. Links may lead back to one.
    bool is_explicit = false;       // It stands for files that were named one by one.
  };
  struct Entry {
    std::string name;
    uint32_t source = 0;
    uint32_t stem_length = 0;
    bool is_folder = false;
    bool is_special = false;  // A pipe, a socket or a device.

    std::string_view stem() const { return std::string_view(name).substr(0, stem_length); }
  };
  // One folder of the merged tree.
  struct Level {
    fs::path relative;
    std::vector<Source> sources;
    std::vector<Entry> entries;  // What is left, the next one last.
  };

  static Entry FileEntry(const fs::path& name, size_t source);
  void AddFolder(Level& level, const fs::path& path, std::vector<FileId> ancestors);
  void Push(Level level);
  void EnterFolder();
  Found TakeFile();

  fs::path output_;
  std::vector<Level> levels_;
  std::vector<Found> ready_;
};

}  // namespace halfpixel::cli
