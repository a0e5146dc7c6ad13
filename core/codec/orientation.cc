#include "core/codec/orientation.h"

#include <cstring>
#include <type_traits>

#include "core/codec/bytes.h"

namespace halfpixel::codec {
namespace {

using namespace std::string_view_literals;

// The stored pixel (x, y) goes to the upright pixel number origin + x * x_step + y * y_step.
struct Placement {
  int64_t origin = 0;
  int64_t x_step = 0;
  int64_t y_step = 0;
};

Placement PlacementOf(const StoredPicture& picture) {
  const int tag = picture.orientation;
  Placement place =
      SwapsSides(tag) ? Placement{0, picture.height, 1} : Placement{0, 1, picture.width};
  if (tag == 2 || tag == 3 || tag == 7 || tag == 8) {
    place.origin += (picture.width - 1) * place.x_step;
    place.x_step = -place.x_step;
  }
  if (tag == 3 || tag == 4 || tag == 6 || tag == 7) {
    place.origin += (picture.height - 1) * place.y_step;
    place.y_step = -place.y_step;
  }
  return place;
}

// `Size` is a constant for the common pixels, which turns the memcpy into a move.
template <typename Size>
void Scatter(Placement place, int64_t width, int64_t count, Size size, const uint8_t* rows,
             uint8_t* upright) {
  for (int64_t x = 0; x < width; ++x) {
    for (int64_t y = 0; y < count; ++y) {
      std::memcpy(upright + (place.origin + x * place.x_step + y * place.y_step) * size,
                  rows + (y * width + x) * size, size);
    }
  }
}

template <int64_t kBytes>
using Fixed = std::integral_constant<int64_t, kBytes>;

}  // namespace

std::optional<uint64_t> ExifOrientationTag(std::string_view exif) {
  constexpr uint32_t kOrientationTag = 0x0112;
  constexpr uint32_t kLongType = 4;
  constexpr size_t kEntryBytes = 12;
  while (exif.starts_with("Exif\0\0"sv)) exif.remove_prefix(6);
  if (!exif.starts_with("II") && !exif.starts_with("MM")) return std::nullopt;
  const Endian endian = exif[0] == 'I' ? Endian::kLittle : Endian::kBig;
  const std::string_view directory = Slice(exif, ReadUint(exif, 4, 4, endian));
  const uint32_t entries = ReadUint(directory, 0, 2, endian);
  for (uint32_t i = 0; i < entries; ++i) {
    const std::string_view entry = Slice(directory, 2 + i * kEntryBytes, kEntryBytes);
    if (ReadUint(entry, 0, 2, endian) != kOrientationTag) continue;
    const size_t value_bytes = ReadUint(entry, 2, 2, endian) == kLongType ? 4 : 2;
    return ReadUint(entry, 8, value_bytes, endian);
  }
  return std::nullopt;
}

int Orientation(std::optional<uint64_t> tag, std::string_view xmp) {
  constexpr std::string_view kName = "tiff:Orientation";
  while (!tag && !xmp.empty()) {
    xmp = Slice(Slice(xmp, xmp.find(kName)), kName.size());
    const size_t skip = xmp.starts_with("=\"") ? 2 : xmp.starts_with('>') ? 1 : 0;
    const uint32_t digit = ReadUint(xmp, skip, 1, Endian::kBig) - '0';
    if (skip > 0 && digit <= 9) tag = digit;
  }
  return tag >= 1U && tag <= 8U ? static_cast<int>(*tag) : 1;
}

void OrientRows(const StoredPicture& picture, const uint8_t* rows, int64_t first, int64_t count,
                uint8_t* upright) {
  Placement place = PlacementOf(picture);
  place.origin += first * place.y_step;
  switch (picture.pixel_bytes) {
    case 1:
      return Scatter(place, picture.width, count, Fixed<1>(), rows, upright);
    case 3:
      return Scatter(place, picture.width, count, Fixed<3>(), rows, upright);
    case 4:
      return Scatter(place, picture.width, count, Fixed<4>(), rows, upright);
    default:
      return Scatter(place, picture.width, count, picture.pixel_bytes, rows, upright);
  }
}

}  // namespace halfpixel::codec
