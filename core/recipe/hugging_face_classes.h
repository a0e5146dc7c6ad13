// What Hugging Face's image processors do where their config is silent, as of transformers 5.27.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "halfpixel/status.h"

namespace halfpixel::recipe::hugging_face {

// Pillow's numbers, which configs use.
enum class Resample { kNearest, kLanczos, kBilinear, kBicubic, kBox, kHamming };

// How a class turns `size` into a resize.
enum class Sizing {
  kSquare,     // By the keys of `size`; a bare number is a square.
  kShortSide,  // By the keys of `size`; a bare number is the shorter side.
  kDetr,       // As kShortSide, but a bare number goes with `max_size`.
  kConvNext,   // Below 384, a shorter side of size / crop_pct and then a square crop.
  kQwen,       // The two edges are bounds on the area, and the output is patches.
  kSam,        // The longer side.
};

// The keys of `size`; 0 where absent.
struct SizeKeys {
  int64_t height = 0;
  int64_t width = 0;
  int64_t shortest_edge = 0;
  int64_t longest_edge = 0;
};

struct Statistics {
  std::array<double, 3> mean;
  std::array<double, 3> std;
};

// A step's default, or that the class lacks the step.
enum class Step { kMissing, kOff, kOn };

struct Family {
  std::string_view name;  // A class's name, less its suffix.
  Sizing sizing;
  SizeKeys size;
  Resample resample;
  Statistics statistics;
  Step convert_rgb = Step::kOff;
  Step crop = Step::kOff;
  int64_t crop_size = 0;
  Step pad = Step::kOff;
  int64_t pad_size = 0;  // 0: to the largest of a batch, which leaves one image as it is.
  Step normalize = Step::kOn;
};

struct ProcessorClass {
  const Family* family;
  bool uses_pillow;  // Its name ends in Pil. Any other resizes with torchvision.
};

// Takes a name such as "ViTImageProcessorFast", "DetrFeatureExtractor" or plain "CLIP".
StatusOr<ProcessorClass> FindClass(std::string_view name);

}  // namespace halfpixel::recipe::hugging_face
