#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "client/cli/arguments.h"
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

  // The paths for the outputs of `input`, in `format`: one for each box, or just one. There are
  // none if this very file has claimed them already. Fails if another has, or if one is an input.
  // Inputs must come in a Walker's order.
  StatusOr<std::vector<fs::path>> Claim(const Found& input, v1::Format format, int boxes);

 private:
  explicit Destination(const Arguments& arguments) : arguments_(&arguments) {}

  fs::path PathFor(const Found& input, v1::Format format) const;
  Status CheckReplaceable(const fs::path& output);
  bool IsInput(FileId id);

  const Arguments* arguments_;
  std::optional<v1::Format> file_format_;
  fs::path current_stem_;
  std::map<fs::path, fs::path> claims_;  // Output to input, for the current stem.
  std::optional<std::vector<FileId>> sorted_inputs_;
};

}  // namespace halfpixel::cli
