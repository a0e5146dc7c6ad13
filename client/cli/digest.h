#pragma once

#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>

namespace halfpixel::cli {

inline constexpr size_t kDigestLength = 24;

// The first 96 bits of the SHA-256 of `fields`, each followed by a NUL, in hexadecimal. Shards and
// receipts depend on it, so it can never change.
std::string Digest(std::initializer_list<std::string_view> fields);

}  // namespace halfpixel::cli
