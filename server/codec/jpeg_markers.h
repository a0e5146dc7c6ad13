// What a JPEG's marker segments say, without decoding it. libjpeg could save the segments, but it
// copies them all, in time that is quadratic in their number.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace halfpixel::codec {

struct JpegMetadata {
  int orientation = 1;
  std::string icc_profile;
};

// Reads up to the first scan.
JpegMetadata ReadJpegMetadata(std::string_view file);

struct JpegScans {
  int64_t count = 0;
  size_t cut_segment_bytes = 0;  // If the file ends within a segment: how much of that it has.
};

// Reads up to the end of the first picture.
JpegScans CountJpegScans(std::string_view file);

}  // namespace halfpixel::codec
