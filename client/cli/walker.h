#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/scratch.h"
#include "client/cli/shard.h"

namespace halfpixel::cli {

// Something that a Walker came upon.
struct Found {
  fs::path path;
  fs::path stem;  // Its output's path below the output folder, without an extension.
  std::optional<std::string> skipped;  // Why it is not an input, such as "HIDDEN".
  std::string
      error;  // Set if `path` is a folder or a list that could not be read or gave no input.
  bool is_listed = false;
};

// Lists files and folders, and then gives what it found, in memory that does not grow with them.
//
// They come sorted by where their outputs will be. Files with the same stem therefore come in a
// row, and finding those that would share an output takes no memory. The list is complete before
// the first is given, so the run's own outputs are never in it.
class Walker {
 public:
  // `output` is never entered, unless it is itself one of `inputs`. `on_input` is called for each
  // input that Next will give and that is not skipped.
  Walker(const std::vector<std::string>& inputs, fs::path output, Shard shard = {},
         std::function<void()> on_input = {});

  // Adds a name from a list of files. Only before Next.
  void AddListed(const fs::path& path);

  // After the last name of `list`.
  void EndList(const fs::path& list);

  std::optional<Found> Next();

  // Whether this file is an input of any shard.
  bool IsInput(FileId id);

 private:
  void AddFolder(const fs::path& path, const fs::path& relative, std::vector<FileId>& ancestors);
  void AddChild(const fs::directory_entry& child, const fs::path& relative,
                std::vector<FileId>& ancestors);
  void Add(const Found& found, bool is_ours);
  void EndSource(const fs::path& source, const char* error_if_empty);

  fs::path output_;
  Shard shard_;
  std::function<void()> on_input_;
  int64_t argument_ = 0;  // Among files with one stem, those of an earlier argument come first.
  bool source_has_input_ = false;  // For any shard, in the folder or the list being added.

  Scratch scratch_;
  Scratch::Statement insert_;
  std::optional<Scratch::Statement> sorted_;
  bool has_row_ = false;
  std::optional<Scratch::Statement> find_id_;
};

}  // namespace halfpixel::cli
