#include "client/cli/console.h"

#include <fmt/core.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <array>
#include <iostream>
#include <mutex>
#include <utility>

namespace halfpixel::cli {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";

std::mutex console_mutex;
std::string status_line;

// The character at `offset`, which moves past it. Negative for bytes that are not UTF-8.
UChar32 NextCharacter(std::string_view text, size_t& offset) {
  UChar32 character = 0;
  // NOLINTNEXTLINE(bugprone-inc-dec-in-conditions): inside ICU's macro.
  U8_NEXT(text, offset, text.size(), character);
  return character;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  for (size_t end = 0; end < text.size();) {
    const size_t begin = end;
    const UChar32 character = NextCharacter(text, end);
    const bool is_visible = character >= 0 && u_charType(character) != U_CONTROL_CHAR &&
                            u_charType(character) != U_FORMAT_CHAR;
    for (const char byte : text.substr(begin, end - begin)) {
      printable += is_visible ? std::string(1, byte) : fmt::format("\\x{:02x}", uint8_t(byte));
    }
  }
  return printable;
}

bool IsUtf8(std::string_view text) {
  for (size_t offset = 0; offset < text.size();) {
    if (NextCharacter(text, offset) < 0) return false;
  }
  return true;
}

void PrintLine(std::ostream& stream, std::string_view text) {
  const std::lock_guard lock(console_mutex);
  if (!status_line.empty()) std::cerr << kEraseLine;
  stream << Printable(text) + "\n" << std::flush;
  if (!status_line.empty()) std::cerr << status_line;
}

void SetStatusLine(std::string text) {
  const std::lock_guard lock(console_mutex);
  if (text == status_line) return;
  status_line = std::move(text);
  std::cerr << kEraseLine + status_line;
}

void PrintError(std::string_view message) {
  PrintLine(std::cerr, "halfpixel: error: " + std::string(message));
}

void PrintWarning(std::string_view message) {
  PrintLine(std::cerr, "halfpixel: warning: " + std::string(message));
}

std::string Count(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string ByteCount(int64_t bytes) {
  static constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB"};
  auto amount = static_cast<double>(bytes);
  size_t unit = 0;
  for (; amount >= 1024 && unit + 1 < kUnits.size(); ++unit) amount /= 1024;
  return fmt::format("{:.4g} {}", amount, kUnits[unit]);
}

}  // namespace halfpixel::cli
