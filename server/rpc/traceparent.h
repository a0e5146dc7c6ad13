// The W3C Trace Context header: version-traceid-parentid-flags, in lower-case hexadecimal.
#pragma once

#include <string_view>

namespace halfpixel::rpc {

// The four fields of `header`, or nothing if it is malformed.
inline std::string_view ValidTraceparent(std::string_view header) {
  constexpr std::string_view kForm = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  if (header.size() < kForm.size() || header.starts_with("ff")) return {};
  // Later versions may add fields.
  if (header.size() > kForm.size() && (header.starts_with("00") || header[kForm.size()] != '-')) {
    return {};
  }
  for (size_t i = 0; i < kForm.size(); ++i) {
    const std::string_view allowed = kForm[i] == '-' ? "-" : "0123456789abcdef";
    if (allowed.find(header[i]) == std::string_view::npos) return {};
  }
  const auto is_zero = [](std::string_view id) { return id.find_first_not_of('0') == id.npos; };
  if (is_zero(header.substr(3, 32)) || is_zero(header.substr(36, 16))) return {};
  return header.substr(0, kForm.size());
}

// Whether the caller is recording this trace. Takes what ValidTraceparent gave.
inline bool IsSampled(std::string_view traceparent) {
  return !traceparent.empty() &&
         std::string_view("13579bdf").find(traceparent.back()) != std::string_view::npos;
}

}  // namespace halfpixel::rpc
