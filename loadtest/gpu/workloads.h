// What the GPU benchmark times. docs/cuda.md describes each.
#pragma once

#include <string>
#include <vector>

#include "halfpixel/spec.h"

namespace halfpixel {

struct Workload {
  std::string name;
  ResizeSpec spec;
};

inline std::vector<Workload> Workloads() {
  using enum DType;
  const auto onnx = [](DType type, Shape shape, OnnxResize resize) {
    return ResizeSpec{.input = {type, std::move(shape)}, .resize = std::move(resize)};
  };
  const auto picture = [](DType type, Shape shape, Size size, Filter filter,
                          std::optional<Library> like = std::nullopt) {
    const Layout layout = shape.size() == 3 ? Layout::kHwc
                          : type == kUint8  ? Layout::kNhwc
                                            : Layout::kNchw;
    return ResizeSpec{
        .input = {type, std::move(shape)},
        .input_layout = layout,
        .resize = SpatialResize{.size = size_rule::Exact{size}, .filter = filter, .like = like}};
  };
  const auto as_tensor = [](ResizeSpec spec) {
    spec.output = {.rescale = 1.0 / 255,
                   .mean = {0.485, 0.456, 0.406},
                   .std = {0.229, 0.224, 0.225},
                   .layout = Layout::kNchw};
    return spec;
  };
  const auto precisely = [](ResizeSpec spec) {
    spec.precise = true;
    return spec;
  };
  const Shape frame = {1080, 1920, 3};
  const Shape frames = {64, 1080, 1920, 3};
  return {
      {"G1", picture(kUint8, frames, {224, 224}, Filter::kLinear)},
      {"G2", picture(kFloat32, {32, 3, 1080, 1920}, {224, 224}, Filter::kCubic)},
      {"G3", onnx(kFloat32, {32, 21, 65, 65},
                  {.sizes = {32, 21, 513, 513},
                   .mode = Mode::kLinear,
                   .coordinate_transformation_mode = CoordinateMode::kAlignCorners})},
      {"G4", onnx(kFloat16, {64, 256, 40, 40}, {.sizes = {64, 256, 80, 80}})},
      {"G5", onnx(kFloat32, {16, 1, 128, 128, 128},
                  {.sizes = {16, 1, 96, 160, 160}, .mode = Mode::kLinear})},
      {"batch-pillow",
       as_tensor(picture(kUint8, frames, {224, 224}, Filter::kLinear, Library::kPillow))},
      {"batch-opencv",
       as_tensor(picture(kUint8, frames, {608, 342}, Filter::kLinear, Library::kOpenCv))},
      {"batch-small",
       onnx(kFloat32, {256, 512, 7, 7}, {.sizes = {256, 512, 14, 14}, .mode = Mode::kLinear})},
      {"small", picture(kUint8, {375, 500, 3}, {341, 256}, Filter::kCubic)},
      {"frame", picture(kUint8, frame, {224, 224}, Filter::kLinear)},
      {"frame-pillow", picture(kUint8, frame, {224, 224}, Filter::kCubic, Library::kPillow)},
      {"frame-uint16", picture(kUint16, frame, {960, 540}, Filter::kLinear)},
      {"frame-float", picture(kFloat32, frame, {224, 224}, Filter::kCubic)},
      {"frame-precise", precisely(picture(kUint8, frame, {224, 224}, Filter::kCubic))},
      {"enlarge", picture(kUint8, {360, 640, 4}, {1920, 1080}, Filter::kCubic)},
      {"photo", picture(kUint8, {3279, 4928, 3}, {852, 567}, Filter::kLanczos3)},
  };
}

}  // namespace halfpixel
