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
  return !arguments.files_from && arguments.inputs.size() == 1 &&
         !IsFolder(arguments.inputs.front());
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
    return InvalidOption("-o ", output,
                         ": a folder, a list or several inputs need an output folder");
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

// A run that comes after another, or beside it, would take that one's outputs for inputs.
Status CheckInputsStayApart(const Arguments& arguments) {
  if (!arguments.resume && !arguments.shard) return {};
  for (const std::string& input : arguments.inputs) {
    if (IsFolder(input) && IdOf(input) == IdOf(arguments.output)) {
      return InvalidOption(arguments.resume ? "--resume" : "--shard", ": -o ", arguments.output,
                           " is also an input folder, so outputs would be taken for inputs");
    }
  }
  return {};
}

Status Refusal(const fs::path& output, std::string_view cause) {
  return {StatusCode::kAlreadyExists, "OUTPUT_TAKEN",
          Concat("not written: ", output.string(), " ", cause)};
}

}  // namespace

Destination::Destination(const Arguments& arguments)
    : arguments_(&arguments),
      scratch_("CREATE TABLE finished (device, inode, PRIMARY KEY (device, inode)) WITHOUT ROWID"),
      insert_finished_(scratch_.Prepare("INSERT OR IGNORE INTO finished VALUES (?, ?)")),
      find_finished_(scratch_.Prepare("SELECT 1 FROM finished WHERE device = ? AND inode = ?")) {}

StatusOr<Destination> Destination::Create(const Arguments& arguments) {
  if (arguments.output.empty()) return InvalidOption("-o: the name is empty");
  if (arguments.output == "-") {
    return InvalidOption("-o -: results cannot go to standard output; name a file or a folder");
  }
  Destination destination(arguments);
  if (OutputIsFile(arguments)) {
    HP_ASSIGN_OR_RETURN(destination.file_format_, FormatOfOutputFile(arguments));
  }
  HP_RETURN_IF_ERROR(CheckCanBeFolder(destination.Folder()));
  HP_RETURN_IF_ERROR(CheckInputsStayApart(arguments));
  return destination;
}

fs::path Destination::Folder() const {
  return file_format_ ? FolderOf(arguments_->output) : fs::path(arguments_->output);
}

std::vector<fs::path> Destination::PathsFor(const Found& input, v1::Format format,
                                            int boxes) const {
  const fs::path path = PathFor(input, format);
  std::vector<fs::path> outputs(std::max(boxes, 1), path);
  for (int box = 0; boxes > 1 && box < boxes; ++box) {
    outputs[box].replace_filename(
        Concat(path.stem().string(), "_", box, path.extension().string()));
  }
  return outputs;
}

StatusOr<bool> Destination::Claim(const Found& input, const std::vector<fs::path>& outputs) {
  if (input.stem != current_stem_) claims_.clear();
  current_stem_ = input.stem;

  const auto [claim, is_new] = claims_.emplace(outputs.front(), input.path);
  if (is_new) return true;
  if (IdOf(claim->second) == IdOf(input.path)) return false;
  return Refusal(outputs.front(), "is the output of " + claim->second.string());
}

void Destination::NoteFinished(const fs::path& output) {
  if (const std::optional<FileId> id = IdOf(output)) insert_finished_.Run(id->device, id->inode);
}

Status Destination::CheckNotFinished(const fs::path& output) {
  const std::optional<FileId> id = IdOf(output);
  if (!id || !find_finished_.Run(id->device, id->inode)) return {};
  std::error_code ignored;  // Replacing a link to a file leaves the file.
  if (fs::is_symlink(output, ignored) || fs::hard_link_count(output, ignored) > 1) return {};
  return Refusal(output, "is another input's output, under another name");
}

fs::path Destination::PathFor(const Found& input, v1::Format format) const {
  if (file_format_) return arguments_->output;
  const fs::path stem = arguments_->output / input.stem;
  if (arguments_->format) return stem.string() + "." + *arguments_->format;
  const StatusOr<v1::Format> named = FormatOfExtension(ExtensionOf(input.path));
  if (named.ok() && *named == format) return stem.string() + input.path.extension().string();
  return Concat(stem.string(), ".", UsualExtension(format));
}

Status CheckReplaceable(const std::vector<fs::path>& outputs, Walker& inputs) {
  for (const fs::path& output : outputs) {
    const std::optional<FileId> id = IdOf(output);
    if (!id) continue;
    std::error_code ignored;
    if (!fs::is_regular_file(output, ignored)) return Refusal(output, "is not an ordinary file");
    if (inputs.IsInput(*id))
      return Refusal(output, "is an input, and inputs are never overwritten");
  }
  return {};
}

}  // namespace halfpixel::cli
