// What a lossless WebP stream will make libwebp allocate. It builds tables of up to 20 KB for each
// group of prefix codes, and a few bytes of a stream can declare 65,536 groups.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace halfpixel::codec {

// The number of groups, or nothing if the stream is damaged before it says. `stream` starts at the
// transforms (RFC 9649, 3.5). Takes constant memory, and time linear in the stream.
std::optional<int64_t> CountPrefixCodeGroups(std::string_view stream, int64_t width,
                                             int64_t height);

}  // namespace halfpixel::codec
