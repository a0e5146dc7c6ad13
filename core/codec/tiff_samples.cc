#include "core/codec/tiff_samples.h"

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
void UnpremultiplyAs(int channels, int colors, int alpha, int64_t count, uint8_t* pixels) {
  T* pixel = reinterpret_cast<T*>(pixels);
  for (int64_t i = 0; i < count; ++i, pixel += channels) {
    for (int c = 0; c < colors; ++c) pixel[c] = DivideByAlpha(pixel[c], pixel[alpha]);
  }
}

template <typename T>
void UnpackBits(const uint8_t* in, int64_t count, int bits, int64_t step, T* out) {
  uint32_t window = 0;
  int unread = 0;  // Its low bits.
  for (int64_t i = 0; i < count; ++i) {
    for (; unread < bits; unread += 8) window = window << 8 | *in++;
    unread -= bits;
    out[i * step] = window >> unread & ((1U << bits) - 1);
  }
}

template <typename T>
void Stretch(int bits, int64_t count, T* samples) {
  constexpr uint32_t kMax = std::numeric_limits<T>::max();
  const uint32_t max = (1U << bits) - 1;
  // In 16.16 fixed point, rounded up so that the highest sample reaches kMax.
  const uint64_t gain = ((uint64_t{kMax} << 16) + max - 1) / max;
  for (int64_t i = 0; i < count; ++i) samples[i] = samples[i] * gain >> 16;
}

template <typename T>
void Invert(int bits, int64_t step, int64_t count, T* samples) {
  for (int64_t i = 0; i < count; ++i) samples[i * step] ^= (1U << bits) - 1;
}

}  // namespace

void UnpackSamples(const uint8_t* in, int64_t count, int bits, int64_t step, uint8_t* out) {
  const int64_t size = bits / 8;
  if (bits < 8) {
    UnpackBits(in, count, bits, step, out);
  } else if (bits % 8 != 0) {
    UnpackBits(in, count, bits, step, reinterpret_cast<uint16_t*>(out));
  } else if (step == 1) {
    std::memcpy(out, in, count * size);
  } else {
    for (int64_t i = 0; i < count; ++i) std::memcpy(out + i * step * size, in + i * size, size);
  }
}

void StretchSamples(int bits, int64_t count, uint8_t* samples) {
  if (bits <= 8) return Stretch(bits, count, samples);
  Stretch(bits, count, reinterpret_cast<uint16_t*>(samples));
}

void InvertGray(const PixelLayout& layout, int bits, int64_t count, uint8_t* pixels) {
  if (bits <= 8) return Invert(bits, layout.channels, count, pixels);
  Invert(bits, layout.channels, count, reinterpret_cast<uint16_t*>(pixels));
}

void Unpremultiply(const PixelLayout& layout, int colors, int alpha, int64_t count,
                   uint8_t* pixels) {
  const auto divide = layout.dtype == DType::kUint8    ? UnpremultiplyAs<uint8_t>
                      : layout.dtype == DType::kUint16 ? UnpremultiplyAs<uint16_t>
                                                       : UnpremultiplyAs<float>;
  divide(layout.channels, colors, alpha, count, pixels);
}

}  // namespace halfpixel::codec
