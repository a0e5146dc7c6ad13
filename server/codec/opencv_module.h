// OpenCV's codecs. They bring 130 shared libraries, so they live in a module loaded on first use.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "halfpixel/status.h"

namespace halfpixel::codec {

// Packed uint8 pixels.
struct OpenCvShape {
  int height;
  int width;
  int channels;
};

// Each function returns false on failure.
struct OpenCvModule {
  // Gives grey or BGR, as stored. OpenCV prints to stderr if the file ends early: check it first.
  bool (*decode)(std::string_view file, OpenCvShape shape, uint8_t* pixels);
  // Takes grey, grey and alpha, RGB or RGBA.
  bool (*encode_webp)(OpenCvShape shape, const uint8_t* pixels, int quality, std::string& file);
};

// The name of the module's one export, an OpenCvModule.
inline constexpr char kOpenCvModuleSymbol[] = "halfpixel_opencv_module_v1";

// Loads the module once and never unloads it.
StatusOr<const OpenCvModule*> LoadOpenCv();

}  // namespace halfpixel::codec
