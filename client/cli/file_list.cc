#include "client/cli/file_list.h"

#include <fcntl.h>
#include <unistd.h>

#include <climits>

#include "client/cli/formats.h"
#include "client/cli/npy.h"
#include "core/base/errors.h"

namespace halfpixel::cli {

Status ReadFileList(const std::string& list, const std::function<void(const fs::path&)>& visit) {
  const Descriptor file(list == "-" ? dup(STDIN_FILENO) : open(list.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError();
  HP_ASSIGN_OR_RETURN(std::string head, file.ReadUpTo(PATH_MAX, PATH_MAX));
  if (IsNpy(head) || SameFormat(head)) return InvalidOption("it is an input, not a list of names");

  const char end = head.find('\0') == std::string::npos ? '\n' : '\0';
  return file.ReadRecords(std::move(head), end, [&](std::string_view name) -> Status {
    if (end == '\n' && name.ends_with('\r')) name.remove_suffix(1);
    if (name.find('\0') != std::string::npos) return InvalidOption("a line holds a NUL");
    if (!name.empty()) visit(name);
    return {};
  });
}

}  // namespace halfpixel::cli
