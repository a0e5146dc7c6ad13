// Inflating metadata, whose size only its writer limits.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace halfpixel::codec {

struct Inflated {
  std::string bytes;      // The first ones, as many as were asked for.
  size_t size = 0;        // All that were inflated.
  bool is_whole = false;  // The stream ended within the limit, and its checksum holds.
};

// Inflates a zlib stream until it ends, fails or exceeds `limit` bytes.
Inflated Inflate(std::string_view stream, size_t kept_bytes, size_t limit);

}  // namespace halfpixel::codec
