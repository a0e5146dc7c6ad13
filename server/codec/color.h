// What a pixel's samples mean, and conversions between those meanings.
#pragma once

#include <cstdint>

#include "server/codec/codec.h"

namespace halfpixel::codec {

enum class Model { kGray, kRgb, kBgr, kCmyk, kPalette };

struct PixelLayout {
  Model model = Model::kRgb;
  int channels = 3;        // The model's own, then alpha or any number of other bands.
  bool has_alpha = false;  // For kPalette: some entry is not opaque.
  DType dtype = DType::kUint8;

  int64_t bytes() const { return channels * static_cast<int64_t>(ElementSize(dtype)); }
  bool operator==(const PixelLayout&) const = default;
};

// Grey, grey and alpha, RGB or RGBA, by the number of channels. Any more are bands after RGB.
PixelLayout LayoutOfChannels(int channels, DType dtype);

StatusOr<PixelLayout> ConvertedLayout(const PixelLayout& from, Color color);

// `to` is a result of ConvertedLayout(from, ...). An index beyond the palette is black.
void ConvertPixels(const PixelLayout& from, const Palette& palette, const void* in, int64_t count,
                   const PixelLayout& to, void* out);

}  // namespace halfpixel::codec
