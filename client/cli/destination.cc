#include "client/cli/destination.h"

#include <algorithm>

#include "client/cli/formats.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

bool IsFolder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool NamesOneFile(const Arguments& arguments) {
  return arguments.inputs.size() == 1 && !IsFolder(arguments.inputs.front());
}

// With one input file, "out.xyz" is more likely a mistaken format than a new folder.
bool OutputIsFile(const Arguments& arguments) {
  const fs::path output = arguments.output;
  if (IsFolder(output) || !output.has_extension()) return false;
  return HasInputExtension(output) || NamesOneFile(arguments);
}

StatusOr<v1::Format> FormatOfOutputFile(const Arguments& arguments) {
  const std::string& output = arguments.output;
  if (!NamesOneFile(arguments)) {
    return InvalidOption("-o ", output, ": a folder or several inputs need an output folder");
  }
  StatusOr<v1::Format> format = FormatOfExtension(ExtensionOf(output));
  if (!format.ok()) {
    return InvalidOption("-o ", output, ": ", format.status().message(),
                         ". For a folder, end the name with /");
  }
  if (arguments.format) {
    const StatusOr<v1::Format> asked = FormatOfExtension(*arguments.format);
    if (asked.ok() && *asked != *format) {
      return InvalidOption("--format ", *arguments.format, " contradicts -o ", output);
    }
  }
  return format;
}

// The folder is made with the first output, so that a call that fails leaves nothing behind.
Status CheckCanBeFolder(fs::path folder) {
  while (folder.has_relative_path() && !IdOf(folder)) folder = folder.parent_path();
  if (folder.empty() || IsFolder(folder)) return {};
  return InvalidOption("-o: ", folder.string(), " is not a folder");
}

Status Refusal(const fs::path& output, std::string_view cause) {
  return {StatusCode::kAlreadyExists, "OUTPUT_TAKEN",
          Concat("not written: ", output.string(), " ", cause)};
}

}  // namespace

StatusOr<Destination> Destination::Create(const Arguments& arguments) {
  if (arguments.output.empty()) return InvalidOption("-o: the name is empty");
  if (arguments.output == "-") {
    return InvalidOption("-o -: results cannot go to standard output; name a file or a folder");
  }
  Destination destination(arguments);
  fs::path folder = arguments.output;
  if (OutputIsFile(arguments)) {
    HP_ASSIGN_OR_RETURN(destination.file_format_, FormatOfOutputFile(arguments));
    folder = folder.parent_path();
  }
  HP_RETURN_IF_ERROR(CheckCanBeFolder(folder));
  return destination;
}

StatusOr<std::vector<fs::path>> Destination::Claim(const Found& input, v1::Format format,
                                                   int boxes) {
  if (input.stem != current_stem_) claims_.clear();
  current_stem_ = input.stem;

  const fs::path path = PathFor(input, format);
  std::vector<fs::path> outputs(std::max(boxes, 1), path);
  for (int box = 0; boxes > 1 && box < boxes; ++box) {
    outputs[box].replace_filename(
        Concat(path.stem().string(), "_", box, path.extension().string()));
  }
  if (const auto claim = claims_.find(path); claim != claims_.end()) {
    if (IdOf(claim->second) == IdOf(input.path)) return std::vector<fs::path>();
    return Refusal(outputs.front(), "is the output of " + claim->second.string());
  }
  for (const fs::path& output : outputs) HP_RETURN_IF_ERROR(CheckReplaceable(output));
  claims_[path] = input.path;
  return outputs;
}

fs::path Destination::PathFor(const Found& input, v1::Format format) const {
  if (file_format_) return arguments_->output;
  const fs::path stem = arguments_->output / input.stem;
  if (arguments_->format) return stem.string() + "." + *arguments_->format;
  const StatusOr<v1::Format> named = FormatOfExtension(ExtensionOf(input.path));
  if (named.ok() && *named == format) return stem.string() + input.path.extension().string();
  return Concat(stem.string(), ".", UsualExtension(format));
}

Status Destination::CheckReplaceable(const fs::path& output) {
  const std::optional<FileId> id = IdOf(output);
  if (!id) return {};
  std::error_code ignored;
  if (!fs::is_regular_file(output, ignored)) return Refusal(output, "is not an ordinary file");
  if (IsInput(*id)) return Refusal(output, "is an input, and inputs are never overwritten");
  return {};
}

// The file may be an input that is yet to come, so all are listed, at 16 bytes each. A run that
// replaces nothing never gets here.
bool Destination::IsInput(FileId id) {
  if (!sorted_inputs_) {
    std::vector<FileId>& ids = sorted_inputs_.emplace();
    Walker walker(arguments_->inputs, arguments_->output);
    while (const std::optional<Found> found = walker.Next()) {
      const std::optional<FileId> input = found->skipped ? std::nullopt : IdOf(found->path);
      if (input) ids.push_back(*input);
    }
    std::sort(ids.begin(), ids.end());
  }
  return std::binary_search(sorted_inputs_->begin(), sorted_inputs_->end(), id);
}

}  // namespace halfpixel::cli
