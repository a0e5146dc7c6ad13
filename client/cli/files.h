// Reading and writing files. Errors give the cause and leave naming the file to the caller.
#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "halfpixel/status.h"

namespace halfpixel::cli {

namespace fs = std::filesystem;

// The same for every path and link that leads to one file.
struct FileId {
  uint64_t device = 0;
  uint64_t inode = 0;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the generated comparison.
  auto operator<=>(const FileId&) const = default;
};

// Nothing if `path` leads nowhere.
std::optional<FileId> IdOf(const fs::path& path);

// All of a file or a pipe. Fails if it is over `max_bytes` by more than `slack_bytes`.
StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes, size_t slack_bytes);

// A file's first bytes, up to `count`.
StatusOr<std::string> ReadHead(const fs::path& path, size_t count);

// Makes `path` hold `parts`, laid end to end, creating its folders. It either succeeds or leaves
// `path` as it was, with nothing beside it, even if the program is interrupted. For one thread.
Status WriteAtomically(const fs::path& path, std::initializer_list<std::string_view> parts);

}  // namespace halfpixel::cli
