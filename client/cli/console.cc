#include "client/cli/console.h"

#include <fmt/core.h>

#include <array>
#include <iostream>
#include <mutex>
#include <utility>

namespace halfpixel::cli {
namespace {

constexpr char kEraseLine[] = "\r\x1b[K";

std::mutex console_mutex;
std::string status_line;

// The bytes in the UTF-8 character that starts `text`, or 0 if none does.
size_t CharacterLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? uint8_t(text[i]) : uint8_t{0}; };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return 0;

  const size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  // Anything smaller is an overlong form.
  static constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kSmallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

// As CharacterLength, but 0 for the controls too: up to U+001F, and U+007F to U+009F.
size_t PrintableLength(std::string_view text) {
  const size_t length = CharacterLength(text);
  const uint8_t lead = text.front();
  const bool is_control =
      lead < 0x20 || lead == 0x7f || (length == 2 && lead == 0xc2 && uint8_t(text[1]) < 0xa0);
  return is_control ? 0 : length;
}

}  // namespace

std::string Printable(std::string_view text) {
  std::string printable;
  while (!text.empty()) {
    if (const size_t length = PrintableLength(text); length > 0) {
      printable += text.substr(0, length);
      text.remove_prefix(length);
    } else {
      printable += fmt::format("\\x{:02x}", uint8_t(text.front()));
      text.remove_prefix(1);
    }
  }
  return printable;
}

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    const size_t length = CharacterLength(text);
    if (length == 0) return false;
    text.remove_prefix(length);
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
