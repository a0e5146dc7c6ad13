#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/arguments.h"
#include "client/cli/scratch.h"
#include "client/cli/walker.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::cli {

// What -o names: it decides where each input's outputs go, and what must not be written over.
class Destination {
 public:
  // Fails if the inputs, -o and --format do not go together.
  static StatusOr<Destination> Create(const Arguments& arguments);

  // The format that a file's extension asks for. Nothing for a folder.
  std::optional<v1::Format> file_format() const { return file_format_; }

  // Where the outputs go, or the folder that holds the one output.
  fs::path Folder() const;

  // The paths for the outputs of `input`, in `format`: one for each box, or just one.
  std::vector<fs::path> PathsFor(const Found& input, v1::Format format, int boxes) const;

  // Gives those paths to `input`. False if this very file has them already, and an error if another
  // has. Inputs must come in a Walker's order.
  StatusOr<bool> Claim(const Found& input, const std::vector<fs::path>& outputs);

  // Paths that differ may still be one file: through a linked folder, or where case is ignored.
  // The check fails if writing `output` would replace one that was noted.
  void NoteFinished(const fs::path& output);
  Status CheckNotFinished(const fs::path& output);

 private:
  explicit Destination(const Arguments& arguments);

  fs::path PathFor(const Found& input, v1::Format format) const;

  const Arguments* arguments_;
  std::optional<v1::Format> file_format_;
  fs::path current_stem_;
  std::map<fs::path, fs::path> claims_;  // First output to input, for the current stem.
  Scratch scratch_;
  Scratch::Statement insert_finished_;
  Scratch::Statement find_finished_;
};

// Fails if writing one of `outputs` would destroy an input, or what is not an ordinary file.
Status CheckReplaceable(const std::vector<fs::path>& outputs, Walker& inputs);

}  // namespace halfpixel::cli
