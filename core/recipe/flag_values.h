// The values that flags take. An error quotes the text but does not name the flag.
#pragma once

#include <charconv>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/base/errors.h"

namespace halfpixel::recipe {

// The recipe flags that were given, such as "--sizes", with their values. A switch has "" for one.
using FlagValues = std::map<std::string, std::vector<std::string>, std::less<>>;

// Empty if the flag was not given.
inline std::string ValueOf(const FlagValues& flags, std::string_view flag) {
  const auto given = flags.find(flag);
  return given == flags.end() ? "" : given->second.front();
}

// Text goes straight to `Number`: a float read through double could be rounded twice.
template <typename Number>
StatusOr<Number> ParseNumber(std::string_view text) {
  std::string_view digits = text;
  while (digits.starts_with(' ')) digits.remove_prefix(1);
  while (digits.ends_with(' ')) digits.remove_suffix(1);
  if (digits.starts_with('+') && !digits.starts_with("+-")) digits.remove_prefix(1);

  Number value{};
  const char* const end = digits.data() + digits.size();
  const std::from_chars_result result = std::from_chars(digits.data(), end, value);
  if (result.ec == std::errc::invalid_argument || result.ptr != end) {
    return InvalidOption('"', text, "\" is not a ",
                         std::is_integral_v<Number> ? "whole number" : "number");
  }
  if (result.ec != std::errc()) {
    return InvalidOption('"', text, "\" is out of range for ",
                         std::is_integral_v<Number> ? "int" : "float", 8 * sizeof(Number));
  }
  return value;
}

// One or more numbers, such as "1,3,-2".
template <typename Number>
StatusOr<std::vector<Number>> ParseList(std::string_view text, std::string_view separators = ",") {
  std::vector<Number> values;
  while (true) {
    const size_t end = text.find_first_of(separators);
    HP_ASSIGN_OR_RETURN(const Number value, ParseNumber<Number>(text.substr(0, end)));
    values.push_back(value);
    if (end == std::string_view::npos) return values;
    text.remove_prefix(end + 1);
  }
}

}  // namespace halfpixel::recipe
