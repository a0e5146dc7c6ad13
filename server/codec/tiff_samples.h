// From the samples in a TIFF's strips and tiles to plain pixels.
#pragma once

#include <cstdint>

#include "server/codec/color.h"

namespace halfpixel::codec {

// Copies `count` samples of `bits` each to every `step`th element of `out`. Fewer than 8 bits
// become a byte, which `stretch` spreads over 0..255.
void UnpackSamples(const uint8_t* in, int64_t count, int bits, bool stretch, int64_t step,
                   uint8_t* out);

// Turns white-is-zero grey into black-is-zero. Requires unsigned samples.
void InvertGray(const PixelLayout& layout, int64_t count, uint8_t* pixels);

// Divides colour by alpha as Pillow does. Requires uint8, uint16 or float32.
void Unpremultiply(const PixelLayout& layout, int64_t count, uint8_t* pixels);

}  // namespace halfpixel::codec
