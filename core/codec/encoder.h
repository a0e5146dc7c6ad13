// What each format's encoder is given.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "core/codec/codec.h"
#include "core/codec/color.h"

namespace halfpixel::codec {

// A picture that CheckEncodable has passed, with only the metadata that is to be written.
struct Picture {
  int64_t width = 0;
  int64_t height = 0;
  PixelLayout layout;
  const uint8_t* pixels = nullptr;
  int quality = 0;
  std::string_view icc_profile;
  Palette palette;  // For Model::kPalette. Covers every index in the pixels.

  int64_t row_bytes() const { return width * layout.bytes(); }
  int64_t bytes() const { return height * row_bytes(); }
};

}  // namespace halfpixel::codec
