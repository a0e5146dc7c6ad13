// Plans with an input and the CPU's output, for the GPU to match.
#pragma once

#include <vector>

#include "halfpixel/plan.h"
#include "tests/core/support.h"

namespace halfpixel::test {

struct Case {
  Plan plan;
  std::vector<std::byte> input;
  std::vector<std::byte> expected;

  // On noise. Some floats are NaN, infinite or -0.
  static Case Of(const ResizeSpec& spec, Random& random);

  // Any kind of spec, of a type that the GPU runs.
  static Case Any(Random& random);
  static Case EnlargedFloats(Random& random);

  bool Matches(std::span<const std::byte> output) const {
    return SameSamples(plan.resolution().output.dtype, expected, output);
  }
};

ResizeSpec PictureSpec(DType type, Shape shape, Size size, Filter filter);

}  // namespace halfpixel::test
