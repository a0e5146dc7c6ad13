#include "server/codec/tiff_samples.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <type_traits>

namespace halfpixel::codec {
namespace {

template <typename T>
T DivideByAlpha(T color, T alpha) {
  if (alpha == 0) return 0;
  if constexpr (std::is_floating_point_v<T>) {
    return color / alpha;
  } else {
    constexpr uint32_t kMax = std::numeric_limits<T>::max();
    return std::min(kMax, color * kMax / alpha);
  }
}

template <typename T>
void UnpremultiplyAs(int channels, int64_t count, uint8_t* pixels) {
  T* pixel = reinterpret_cast<T*>(pixels);
  for (int64_t i = 0; i < count; ++i, pixel += channels) {
    for (int c = 0; c < channels - 1; ++c) pixel[c] = DivideByAlpha(pixel[c], pixel[channels - 1]);
  }
}

}  // namespace

void UnpackSamples(const uint8_t* in, int64_t count, int bits, bool stretch, int64_t step,
                   uint8_t* out) {
  const int64_t size = bits / 8;
  if (bits < 8) {
    const int max = (1 << bits) - 1;
    const int gain = stretch ? 255 / max : 1;
    for (int64_t i = 0; i < count; ++i) {
      out[i * step] = (in[i * bits / 8] >> (8 - bits - i * bits % 8) & max) * gain;
    }
  } else if (step == 1) {
    std::memcpy(out, in, count * size);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(out + i * step * size, in + i * size, size);
  }
}

void InvertGray(const PixelLayout& layout, int64_t count, uint8_t* pixels) {
  const size_t size = ElementSize(layout.dtype);
  const int64_t step = layout.bytes();
  for (int64_t i = 0; i < count; ++i, pixels += step) {
    for (size_t byte = 0; byte < size; ++byte) pixels[byte] = ~pixels[byte];
  }
}

void Unpremultiply(const PixelLayout& layout, int64_t count, uint8_t* pixels) {
  switch (layout.dtype) {
    case DType::kUint8:
      return UnpremultiplyAs<uint8_t>(layout.channels, count, pixels);
    case DType::kUint16:
      return UnpremultiplyAs<uint16_t>(layout.channels, count, pixels);
    default:
      return UnpremultiplyAs<float>(layout.channels, count, pixels);
  }
}

}  // namespace halfpixel::codec
