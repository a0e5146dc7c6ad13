// Turning weights into fixed point, and bounding what each arithmetic loses.
#pragma once

#include <span>

#include "core/engine/plan/program.h"
#include "core/engine/plan/taps.h"

namespace halfpixel::internal {

// A filter pass whose indices are set, with its weights still in float64.
struct PendingFilter {
  Pass* pass;
  Taps<double> taps;       // `first` and `count` have moved to the pass.
  double peak_weight = 0;  // Over the whole axis, cropped outputs too. For PyTorch.

  std::span<const double> Of(int64_t output) const {
    return {taps.weights.data() + output * taps.stride, static_cast<size_t>(pass->count[output])};
  }
};

// `filters` are one or two, in the order they run, on uint8 samples. Returns false, and leaves
// the passes unusable, if the result could be more than 1 from the correctly rounded one.
bool QuantizeAccurately(std::span<const PendingFilter> filters);

// Each library's own quantisation.
void QuantizeLike(Numerics::Scheme scheme, std::span<const PendingFilter> filters);

// Whether sums in float32 keep the accuracy promise for `sample`, whatever the data.
bool Float32Suffices(DType sample, std::span<const PendingFilter> filters, int blended);

}  // namespace halfpixel::internal
