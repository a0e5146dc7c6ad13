// EXIF orientation: reading it, and moving pixels by it.
#pragma once

#include <cstdint>
#include <string_view>

namespace halfpixel::codec {

// 1 to 8. Absent, malformed or out of range, it is 1. `exif` may start with JPEG's "Exif" prefix.
int ExifOrientation(std::string_view exif);

inline int ValidOrientation(uint32_t tag) {
  return tag >= 1 && tag <= 8 ? static_cast<int>(tag) : 1;
}

inline bool SwapsSides(int orientation) { return orientation >= 5; }

struct StoredPicture {
  int64_t width;
  int64_t height;
  int64_t pixel_bytes;
  int orientation;
};

// Copies `count` packed rows of the stored picture, from `first` on, to their places in `upright`.
// Give it a few dozen rows at a time, so that a transposed read stays in the cache.
void OrientRows(const StoredPicture& picture, const uint8_t* rows, int64_t first, int64_t count,
                uint8_t* upright);

}  // namespace halfpixel::codec
