#include "client/cli/console.h"

#include <fmt/core.h>

#include <array>
#include <iostream>

namespace halfpixel::cli {
namespace {

// The bytes in the printable character that starts `text`, or 0 if none does.
size_t PrintableLength(std::string_view text) {
  const auto byte = [&](size_t i) { return i < text.size() ? uint8_t(text[i]) : uint8_t{0}; };
  const uint8_t lead = byte(0);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  if (lead < 0xc2 || lead > 0xf4) return 0;

  const size_t length = lead < 0xe0 ? 2 : (lead < 0xf0 ? 3 : 4);
  uint32_t code = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((byte(i) & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte(i) & 0x3fU);
  }
  // Anything smaller is an overlong form or one of the controls U+0080 to U+009F.
  static constexpr std::array<uint32_t, 5> kSmallest = {0, 0, 0xa0, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kSmallest[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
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

void PrintError(std::string_view message) {
  std::cerr << "halfpixel: error: " + Printable(message) + "\n";
}

void PrintWarning(std::string_view message) {
  std::cerr << "halfpixel: warning: " + Printable(message) + "\n";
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
