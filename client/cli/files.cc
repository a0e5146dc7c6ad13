#include "client/cli/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <system_error>

#include "client/cli/interrupts.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

Status SystemError(int number = errno) {
  return {StatusCode::kUnknown, "FILE_ERROR", std::generic_category().message(number)};
}

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }

  // A network file system may report a failed write no sooner than this.
  Status Close() { return close(std::exchange(number_, -1)) == 0 ? Status() : SystemError(); }

 private:
  int number_;
};

// Reads to the end, or until it has `max_bytes`.
StatusOr<std::string> ReadUpTo(const Descriptor& file, size_t max_bytes, size_t expected_bytes) {
  std::string data(std::min(expected_bytes + 1, max_bytes), '\0');  // One more shows the end.
  size_t size = 0;
  while (size < max_bytes) {
    if (size == data.size()) data.resize(std::min(2 * size + 4096, max_bytes));
    const ssize_t count = read(file.number(), &data[size], data.size() - size);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return SystemError();
    if (count > 0) size += count;
  }
  data.resize(size);
  return data;
}

Status WriteAll(const Descriptor& file, std::initializer_list<std::string_view> parts) {
  for (std::string_view part : parts) {
    while (!part.empty()) {
      const ssize_t count = write(file.number(), part.data(), part.size());
      if (count < 0 && errno != EINTR) return SystemError();
      if (count > 0) part.remove_prefix(count);
    }
  }
  return {};
}

// Creates `path`. Where the system allows, the file has no name until it is complete, so that even
// a killed program leaves no part of it.
Status WriteNew(const fs::path& path, std::initializer_list<std::string_view> parts) {
  static const bool can_link_descriptors = access("/proc/self/fd", X_OK) == 0;
  Descriptor unnamed(can_link_descriptors
                         ? open(path.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666)
                         : -1);
  if (unnamed.is_open()) {
    HP_RETURN_IF_ERROR(WriteAll(unnamed, parts));
    const std::string source = Concat("/proc/self/fd/", unnamed.number());
    if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) {
      return unnamed.Close();
    }
  }
  Descriptor named(open(path.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666));
  if (!named.is_open()) return SystemError();
  HP_RETURN_IF_ERROR(WriteAll(named, parts));
  return named.Close();
}

// Random, since programs on several machines may share a folder.
const std::string& TemporaryName() {
  static const std::string name =
      Concat(".halfpixel-", getpid(), "-", std::random_device()(), ".tmp");
  return name;
}

}  // namespace

std::optional<FileId> IdOf(const fs::path& path) {
  struct stat facts {};
  if (stat(path.c_str(), &facts) != 0) return std::nullopt;
  return FileId{facts.st_dev, facts.st_ino};
}

StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes, size_t slack_bytes) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat facts {};
  if (!file.is_open() || fstat(file.number(), &facts) != 0) return SystemError();
  const size_t size = facts.st_size;
  const size_t most = max_bytes + slack_bytes;
  if (size > most) return LimitExceeded("its ", size, " bytes are over the limit of ", max_bytes);
  HP_ASSIGN_OR_RETURN(std::string data, ReadUpTo(file, most + 1, size));
  if (data.size() > most) return LimitExceeded("it is over the limit of ", max_bytes, " bytes");
  return data;
}

StatusOr<std::string> ReadHead(const fs::path& path, size_t count) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError();
  return ReadUpTo(file, count, count);
}

Status WriteAtomically(const fs::path& path, std::initializer_list<std::string_view> parts) {
  const fs::path folder = path.has_parent_path() ? path.parent_path() : fs::path(".");
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) return SystemError(error.value());

  const fs::path temporary = folder / TemporaryName();
  const InterruptsDeferred deferred;
  Status status = WriteNew(temporary, parts);
  if (status.ok() && rename(temporary.c_str(), path.c_str()) != 0) status = SystemError();
  if (!status.ok()) unlink(temporary.c_str());
  return status;
}

}  // namespace halfpixel::cli
