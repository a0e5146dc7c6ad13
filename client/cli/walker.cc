#include "client/cli/walker.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "client/cli/formats.h"

namespace halfpixel::cli {

Walker::Walker(const std::vector<std::string>& inputs, fs::path output)
    : output_(std::move(output)) {
  Level root;
  for (const fs::path input : inputs) {
    std::error_code ignored;  // Reading it as a file will fail in the same way.
    if (fs::is_directory(input, ignored)) {
      AddFolder(root, input, {});
    } else {
      root.entries.push_back(FileEntry(input.filename(), root.sources.size()));
      root.sources.push_back({.path = input.parent_path(), .is_explicit = true});
    }
  }
  Push(std::move(root));
}

std::optional<Found> Walker::Next() {
  while (ready_.empty()) {
    if (levels_.empty()) return std::nullopt;
    if (levels_.back().entries.empty()) {
      levels_.pop_back();
    } else if (levels_.back().entries.back().is_folder) {
      EnterFolder();
    } else {
      return TakeFile();
    }
  }
  Found found = std::move(ready_.back());
  ready_.pop_back();
  return found;
}

Walker::Entry Walker::FileEntry(const fs::path& name, size_t source) {
  const size_t stem_length = (HasInputExtension(name) ? name.stem() : name).native().size();
  return {name.string(), static_cast<uint32_t>(source), static_cast<uint32_t>(stem_length)};
}

void Walker::AddFolder(Level& level, const fs::path& path, std::vector<FileId> ancestors) {
  if (const std::optional<FileId> id = IdOf(path)) ancestors.push_back(*id);
  std::error_code error;
  for (fs::directory_iterator child(path, error); !error && child != fs::directory_iterator();
       child.increment(error)) {
    std::error_code ignored;  // A broken link counts as a file, and fails if it is read.
    Entry entry = FileEntry(child->path().filename(), level.sources.size());
    entry.is_folder = child->is_directory(ignored);
    entry.is_special = child->is_other(ignored);
    if (entry.is_folder) entry.stem_length = entry.name.size();
    level.entries.push_back(std::move(entry));
  }
  if (error) ready_.push_back({.path = path, .error = error.message()});
  level.sources.push_back({path, std::move(ancestors)});
}

void Walker::Push(Level level) {
  const auto order = [](const Entry& entry) {
    return std::tuple(entry.is_folder, entry.stem(), entry.source, std::string_view(entry.name));
  };
  std::sort(level.entries.begin(), level.entries.end(),
            [&](const Entry& a, const Entry& b) { return order(a) > order(b); });
  levels_.push_back(std::move(level));
}

void Walker::EnterFolder() {
  Level& parent = levels_.back();
  const std::string name = parent.entries.back().name;
  const std::optional<FileId> output = IdOf(output_);  // It appears with the first output.
  Level level{.relative = parent.relative / name};
  for (; !parent.entries.empty() && parent.entries.back().name == name; parent.entries.pop_back()) {
    const Source& source = parent.sources[parent.entries.back().source];
    const fs::path path = source.path / name;
    const std::optional<FileId> id = IdOf(path);
    if (id && id == output) continue;
    const bool is_loop = std::count(source.ancestors.begin(), source.ancestors.end(), id) > 0;
    if (is_loop || name.starts_with('.')) {
      ready_.push_back({.path = path, .skipped = true});
    } else {
      AddFolder(level, path, source.ancestors);
    }
  }
  Push(std::move(level));
}

Found Walker::TakeFile() {
  Level& level = levels_.back();
  const Entry entry = std::move(level.entries.back());
  level.entries.pop_back();
  const Source& source = level.sources[entry.source];
  Found found{.path = source.path / entry.name, .stem = level.relative / entry.stem()};
  if (!source.is_explicit) {
    found.skipped = entry.name.starts_with('.') || entry.is_special ||
                    !(HasInputExtension(found.path) || HasInputContent(found.path));
  }
  return found;
}

}  // namespace halfpixel::cli
