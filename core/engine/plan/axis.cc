#include "core/engine/plan/axis.h"

#include <algorithm>
#include <cmath>

namespace halfpixel::internal {
namespace {

bool WidensWhenShrinking(LibrarySampling::Formula formula) {
  using Formula = LibrarySampling::Formula;
  return formula != Formula::kTorchInterpolate && formula != Formula::kOpenCvInterpolate;
}

}  // namespace

double KernelRadius(Kernel kernel) {
  switch (kernel) {
    case Kernel::kLanczos3:
      return 3;
    case Kernel::kCubic:
      return 2;
    case Kernel::kLinear:
    case Kernel::kHamming:
      return 1;
    default:
      return 0.5;
  }
}

Axis Axis::Untouched(int64_t length) {
  Axis axis;
  axis.source_length = length;
  axis.Cut({0, length});
  return axis;
}

void Axis::Cut(Range box) {
  input = box;
  SetResizedLength(box.size());
}

void Axis::SetResizedLength(int64_t length) {
  resized_length = output_length = length;
  cropped = computed = {0, length};
}

bool Axis::is_filtered() const {
  if (const auto* exact = std::get_if<ExactSampling>(&sampling)) {
    return exact->kernel != Kernel::kNearest;
  }
  const auto* library = std::get_if<LibrarySampling>(&sampling);
  return library != nullptr && library->kernel != Kernel::kNearest;
}

int64_t Axis::MaxTaps() const {
  if (!is_filtered()) return 1;
  Kernel kernel = Kernel::kNearest;
  double stretch = 1;
  if (const auto* exact = std::get_if<ExactSampling>(&sampling)) {
    kernel = exact->kernel;
    stretch = Ratio<double>(exact->compression.denominator, exact->compression.numerator);
  } else {
    const auto& library = std::get<LibrarySampling>(sampling);
    kernel = library.kernel;
    if (WidensWhenShrinking(library.formula)) {
      stretch =
          std::max(1.0, static_cast<double>(input.size()) / static_cast<double>(resized_length));
    }
  }
  // An area's two ends each touch a pixel; a stretched window may gain one by rounding.
  const int extra = kernel == Kernel::kArea ? 2 : stretch != 1 || kernel == Kernel::kBox ? 1 : 0;
  return static_cast<int64_t>(std::ceil(2 * KernelRadius(kernel) * stretch)) + extra;
}

}  // namespace halfpixel::internal
