// What the vector sets' bilinear kernels share. They go down a strip with one step's offsets,
// shuffles and weights in registers, and then on to the next step.
#pragma once

#include "core/engine/kernels/vector_support.h"

namespace halfpixel::internal {

// One output row. With a single tap, both rows are the same and the second weight is zero.
struct RowBlend {
  const std::byte* upper;
  const std::byte* lower;
  std::byte* out;

  // uint8. Both rows' weights with kFractionBits, as bytes; and the rest of the lower one's, as a
  // factor for a rounding multiplication. Each is repeated to fill 32 bits.
  int32_t coarse_weights;
  int32_t fine_weight;

  // The other types.
  float upper_weight;
  float lower_weight;
  int32_t lower_mask;  // Clears the lower row if it is no tap, so that it spreads no NaN.

  // Which rows the output before has already summed across.
  enum class Known : uint8_t { kNeither, kUpper, kLower };
  Known upper_is;
  bool lower_is_known;
};

// As two signed bytes that weigh a pair.
inline constexpr int16_t kSecondMinusFirst = 0x01ff;

class RowBlends {
 public:
  RowBlends(const BilinearTable& table, const RowSum* sums, const Strip& strip)
      : count_(strip.rows) {
    for (int row = 0; row < count_; ++row) {
      const RowSum& sum = sums[row];
      RowBlend& blend = blends_[row];
      blend = {sum.Row(strip.in[row], 0), sum.Row(strip.in[row], sum.taps - 1), strip.out[row]};
      if (table.type == DType::kUint8) {
        constexpr int kFineBits = kWeightBits - kFractionBits;
        const int32_t weight = static_cast<const WeightPair*>(sum.weights)->odd;
        const int32_t coarse = weight >> kFineBits;
        blend.coarse_weights = (coarse << 8 | ((1 << kFractionBits) - coarse)) * 0x10001;
        blend.fine_weight = ((weight - (coarse << kFineBits)) << (15 - kFineBits)) * 0x10001;
      } else {
        blend.upper_weight = static_cast<const float*>(sum.weights)[0];
        if (row > 0) {
          const RowBlend& before = blends_[row - 1];
          if (blend.upper == before.lower) blend.upper_is = RowBlend::Known::kLower;
          if (blend.upper == before.upper) blend.upper_is = RowBlend::Known::kUpper;
          blend.lower_is_known = blend.lower == before.lower;
        }
        if (sum.taps == 1) continue;
        blend.lower_weight = static_cast<const float*>(sum.weights)[1];
        blend.lower_mask = -1;
      }
    }
  }

  const RowBlend* begin() const { return blends_; }
  const RowBlend* end() const { return blends_ + count_; }

 private:
  int count_;
  RowBlend blends_[kMaxStripRows];
};

// Calls Kernel<sample type, the loads of a unit or 0 if those are many>::Run(table, blends).
template <template <typename, int> class Kernel>
void RunBilinear(const BilinearTable& table, const RowSum* sums, const Strip& strip) {
  const RowBlends blends(table, sums, strip);
  VisitNarrowType(table.type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (sizeof(T) <= 2) {
      (table.loads == 1   ? Kernel<T, 1>::Run
       : table.loads == 2 ? Kernel<T, 2>::Run
                          : Kernel<T, 0>::Run)(table, blends);
    }
  });
}

}  // namespace halfpixel::internal
