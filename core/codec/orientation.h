// EXIF orientation: reading it, and moving pixels by it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace halfpixel::codec {

// The value of the tag, if there is one. `exif` may start with JPEG's "Exif" prefix.
std::optional<uint64_t> ExifOrientationTag(std::string_view exif);

// 1 to 8. As in Pillow, XMP counts only without a tag, and any other value is 1.
int Orientation(std::optional<uint64_t> tag, std::string_view xmp);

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
