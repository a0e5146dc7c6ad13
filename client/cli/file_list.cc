#include "client/cli/file_list.h"

#include <fcntl.h>
#include <unistd.h>

#include "client/cli/formats.h"
#include "client/cli/npy.h"
#include "core/base/errors.h"
#include "core/recipe/text.h"

namespace halfpixel::cli {
namespace {

using namespace std::string_view_literals;

// PowerShell pads the lines of a table with spaces, and joining two lists leaves a byte order mark
// before a line. A real name may have either too.
std::string_view WithoutPadding(std::string_view line) {
  constexpr std::string_view kMark = "\ufeff";
  std::string_view name = line.substr(0, line.find_last_not_of(" \t") + 1);
  if (name.starts_with(kMark)) name.remove_prefix(kMark.size());
  return name != line && !Exists(line) && Exists(name) ? name : line;
}

}  // namespace

Status ReadFileList(const std::string& list, const std::function<void(const fs::path&)>& visit) {
  const Descriptor file(list == "-" ? dup(STDIN_FILENO) : open(list.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file.is_open()) return SystemError();
  HP_ASSIGN_OR_RETURN(std::string bytes, file.ReadChunk());
  if (IsNpy(bytes) || SameFormat(bytes)) {
    return InvalidOption("it is an input, not a list of names");
  }
  recipe::TextDecoder decoder(bytes);
  HP_ASSIGN_OR_RETURN(std::string text, decoder.Decode(bytes, bytes.empty()));
  if (text.find("\0\n\0"sv) != std::string::npos) {
    return InvalidOption("it has UTF-16 lines but does not start with a byte order mark; ",
                         "save it as UTF-8");
  }

  const char end = text.find('\0') == std::string::npos ? '\n' : '\0';
  const auto take = [&](std::string_view name) -> Status {
    if (end == '\n' && name.ends_with('\r')) name.remove_suffix(1);
    if (name.find('\0') != std::string::npos) return InvalidOption("a line holds a NUL");
    if (name.find_first_not_of(" \t\r\n") == std::string::npos) return {};
    visit(end == '\n' ? WithoutPadding(name) : name);
    return {};
  };
  while (!bytes.empty()) {
    HP_ASSIGN_OR_RETURN(bytes, file.ReadChunk());
    HP_ASSIGN_OR_RETURN(const std::string more, decoder.Decode(bytes, bytes.empty()));
    text += more;
    HP_RETURN_IF_ERROR(TakeRecords(text, end, take));
  }
  return take(text);
}

}  // namespace halfpixel::cli
