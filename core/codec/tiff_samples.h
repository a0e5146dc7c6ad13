// From the samples in a TIFF's strips and tiles to plain pixels.
#pragma once

#include <cstdint>

#include "core/codec/color.h"

namespace halfpixel::codec {

// Copies `count` samples of `bits` each to every `step`th element of `out`. Up to 8 bits become a
// uint8, and up to 16 a uint16.
void UnpackSamples(const uint8_t* in, int64_t count, int bits, int64_t step, uint8_t* out);

// Spreads `count` unpacked samples of fewer than 16 bits over the whole range of their type.
void StretchSamples(int bits, int64_t count, uint8_t* samples);

// Turns white-is-zero grey of `bits` into black-is-zero. Requires uint8 or uint16.
void InvertGray(const PixelLayout& layout, int bits, int64_t count, uint8_t* pixels);

// Divides the first `colors` channels by channel `alpha`, as Pillow does. Requires uint8, uint16 or
// float32.
void Unpremultiply(const PixelLayout& layout, int colors, int alpha, int64_t count,
                   uint8_t* pixels);

}  // namespace halfpixel::codec
