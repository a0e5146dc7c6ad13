#include "client/cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>
#include <tuple>

#include "client/cli/digest.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

// Where the system allows, a file has no name until it is complete, so that even a killed program
// leaves no part of it.
Descriptor OpenUnnamed(const fs::path& folder) {
  static const bool can_link_descriptors = access("/proc/self/fd", X_OK) == 0;
  if (!can_link_descriptors) return Descriptor(-1);
  return Descriptor(open(folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666));
}

// Fails if `path` exists.
bool Link(const Descriptor& unnamed, const fs::path& path) {
  const std::string source = "/proc/self/fd/" + std::to_string(unnamed.number());
  return linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

constexpr char kTemporaryPrefix[] = ".halfpixel-";
constexpr char kTemporarySuffix[] = ".tmp";

// How the names of this file's temporaries start. Its own name may be too long to add to.
std::string TemporaryPrefixOf(const fs::path& path) {
  return kTemporaryPrefix + Digest({path.filename().native()});
}

// Partly random, since programs on several machines may write the same file.
fs::path TemporaryOf(const fs::path& path) {
  static const std::string ending = Concat("-", std::random_device()(), kTemporarySuffix);
  return FolderOf(path) / (TemporaryPrefixOf(path) + ending);
}

// Closes `file`, which is at `current`, and moves it to `path`. It is removed if that fails, or if
// `status` says that writing it did.
Status Settle(Status status, Descriptor& file, const fs::path& current, const fs::path& path) {
  if (status.ok()) status = file.Close();
  if (status.ok() && current != path && rename(current.c_str(), path.c_str()) != 0) {
    status = SystemError();
  }
  if (!status.ok()) unlink(current.c_str());
  return status;
}

}  // namespace

Status SystemError(int number) {
  return {StatusCode::kUnknown, number == ENOSPC || number == EDQUOT ? kDiskFull : "FILE_ERROR",
          std::generic_category().message(number)};
}

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

StatusOr<std::string> Descriptor::ReadUpTo(size_t max_bytes, size_t expected_bytes) const {
  std::string data(std::min(expected_bytes + 1, max_bytes), '\0');  // One more shows the end.
  size_t size = 0;
  while (size < max_bytes) {
    if (size == data.size()) data.resize(std::min(2 * size + 4096, max_bytes));
    const ssize_t count = read(number_, &data[size], data.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return SystemError();
    if (count > 0) size += count;
  }
  data.resize(size);
  return data;
}

Status Descriptor::ReadRecords(std::string head, char end,
                               const std::function<Status(std::string_view)>& visit) const {
  constexpr size_t kChunkBytes = 1 << 16;
  constexpr size_t kMaxRecordBytes = 1 << 20;
  std::string text = std::move(head);
  while (true) {
    HP_ASSIGN_OR_RETURN(const std::string chunk, ReadUpTo(kChunkBytes, kChunkBytes));
    text += chunk;
    size_t begin = 0;
    for (size_t stop = 0; (stop = text.find(end, begin)) != std::string::npos; begin = stop + 1) {
      HP_RETURN_IF_ERROR(visit(std::string_view(text).substr(begin, stop - begin)));
    }
    text.erase(0, begin);
    if (chunk.size() < kChunkBytes) return text.empty() ? Status() : visit(text);
    if (text.size() > kMaxRecordBytes) return LimitExceeded("a line is longer than 1 MiB");
  }
}

Status Descriptor::Write(std::initializer_list<std::string_view> parts) const {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t count = write(number_, part.data(), part.size());
      if (count < 0 && errno != EINTR) return SystemError();
      if (count > 0) part.remove_prefix(count);
    }
  }
  return {};
}

Status Descriptor::AppendLine(std::string_view line) const {
  const off_t size = lseek(number_, 0, SEEK_END);  // Negative for a pipe.
  Status status = Write({line});
  if (!status.ok() && size >= 0) std::ignore = ftruncate(number_, size);
  return status;
}

Status Descriptor::Close() {
  return close(std::exchange(number_, -1)) == 0 ? Status() : SystemError();
}

std::optional<FileId> IdOf(const fs::path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  return FileId{facts.st_dev, facts.st_ino};
}

fs::path FolderOf(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

Status MakeFolderOf(const fs::path& path) {
  std::error_code error;
  fs::create_directories(FolderOf(path), error);
  return error ? SystemError(error.value()) : Status();
}

StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes, size_t slack_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts {};
  if (!file.is_open() || fstat(file.number(), &facts) != 0) return SystemError();
  const size_t size = facts.st_size;
  const size_t most = max_bytes + slack_bytes;
  if (size > most) return LimitExceeded("its ", size, " bytes are over the limit of ", max_bytes);
  HP_ASSIGN_OR_RETURN(std::string data, file.ReadUpTo(most + 1, size));
  if (data.size() > most) return LimitExceeded("it is over the limit of ", max_bytes, " bytes");
  return data;
}

StatusOr<std::string> ReadHead(const fs::path& path, size_t count) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError();
  return file.ReadUpTo(count, count);
}

Status WriteAtomically(const fs::path& path, std::initializer_list<std::string_view> parts,
                       const std::function<Status(const Descriptor&)>& before_naming) {
  HP_RETURN_IF_ERROR(MakeFolderOf(path));
  const fs::path temporary = TemporaryOf(path);
  const auto fill = [&](const Descriptor& file) -> Status {
    HP_RETURN_IF_ERROR(file.Write(parts));
    return before_naming(file);
  };

  if (Descriptor unnamed = OpenUnnamed(FolderOf(path)); unnamed.is_open()) {
    HP_RETURN_IF_ERROR(fill(unnamed));
    if (Link(unnamed, path)) return Settle({}, unnamed, path, path);
    if (Link(unnamed, temporary)) return Settle({}, unnamed, temporary, path);
  }
  Descriptor named(open(temporary.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  if (!named.is_open()) return SystemError();
  return Settle(fill(named), named, temporary, path);
}

void Leftovers::RemoveThoseOf(const fs::path& path) {
  std::error_code error;  // What cannot be tidied does no harm.
  if (FolderOf(path) != folder_) {
    folder_ = FolderOf(path);
    names_.clear();
    for (fs::directory_iterator child(folder_, error); !error && child != fs::directory_iterator();
         child.increment(error)) {
      const std::string name = child->path().filename();
      if (name.starts_with(kTemporaryPrefix) && name.ends_with(kTemporarySuffix)) {
        names_.push_back(name);
      }
    }
  }
  for (const std::string& name : names_) {
    if (name.starts_with(TemporaryPrefixOf(path))) fs::remove(folder_ / name, error);
  }
}

}  // namespace halfpixel::cli
