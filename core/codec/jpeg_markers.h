// What a JPEG's marker segments say, without decoding it. libjpeg could save the segments, but it
// copies them all, in time that is quadratic in their number.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace halfpixel::codec {

inline constexpr uint8_t kJpegLinesMarker = 0xdc;  // DNL.

struct JpegMetadata {
  int orientation = 1;
  std::vector<std::string_view> profile_parts;  // None unless all are there.
  bool has_partial_profile = false;
  int64_t frames = 1;  // Of a multi-picture file (MPO).
};

// Reads up to the first scan.
JpegMetadata ReadJpegMetadata(std::string_view file);

// Reads up to the end of the first picture.
int64_t CountJpegScans(std::string_view file);

// The height that a DNL segment gives.
std::optional<uint32_t> JpegLinesAfterScan(std::string_view file);

// How many rows libjpeg will keep the coefficients of: all if there are several scans, else 0.
int64_t BufferedJpegRows(std::string_view file);

// From the first marker in entropy-coded data on, or empty.
std::string_view SkipJpegEntropyData(std::string_view data);

}  // namespace halfpixel::codec
