#include "core/engine/kernels/bilinear_support.h"
#include "core/engine/kernels/neon/vectors.h"

namespace halfpixel::internal::neon {
namespace {

constexpr ptrdiff_t kUnit = BilinearTable::kUnit;

// Takes the taps of one unit out of any row.
template <int kLoads>
class TapPicker {
 public:
  HP_INLINE TapPicker(const BilinearTable& table, ptrdiff_t unit) : loads_(table.loads) {
    for (int load = 0; load < loads(); ++load, unit += table.units()) {
      offsets_[load] = table.offsets[unit];
      shuffles_[load] = Load16(&table.shuffles[unit]);
    }
  }

  HP_INLINE uint8x16_t From(const std::byte* row) const {
    uint8x16_t taps = vqtbl1q_u8(Load16(row + offsets_[0]), shuffles_[0]);
    for (int load = 1; load < loads(); ++load)
      taps = vqtbx1q_u8(taps, Load16(row + offsets_[load]), shuffles_[load]);
    return taps;
  }

  HP_INLINE void PrefetchAfter(const std::byte* row) const { PrefetchAlong<1>(row + offsets_[0]); }

 private:
  HP_INLINE int loads() const { return kLoads > 0 ? kLoads : loads_; }

  static constexpr int kRoom = kLoads > 0 ? kLoads : BilinearTable::kMostLoads;
  uint8x16_t shuffles_[kRoom]{};
  ptrdiff_t offsets_[kRoom]{};
  int loads_;
};

// Calls store(address) for a step of kSamples, through a copy if the row ends within it.
template <ptrdiff_t kSamples, typename T, typename Store>
HP_INLINE void StoreUpTo(T* to, ptrdiff_t samples, Store store) {
  if (samples >= kSamples) [[likely]]
    return store(to);
  T spilled[kSamples];
  store(spilled);
  std::memcpy(to, spilled, samples * sizeof(T));
}

// Eight samples a step.
template <typename T, int kLoads>
struct BilinearKernel {
  HP_INLINE static int16x8_t Words(uint8x16_t taps) {
    if constexpr (sizeof(T) == 1) return vmovl_s8(vget_low_s8(vreinterpretq_s8_u8(taps)));
    return vreinterpretq_s16_u8(taps);
  }

  HP_INLINE static float32x4_t Down(const RowBlend& row, float32x4_t upper, float32x4_t lower) {
    if constexpr (kIsHalfFloat<T>) {
      lower = vreinterpretq_f32_u32(vandq_u32(vreinterpretq_u32_f32(lower),
                                              vdupq_n_u32(static_cast<uint32_t>(row.lower_mask))));
    }
    return AddProduct(AddProduct(vdupq_n_f32(0), upper, row.upper_weight), lower, row.lower_weight);
  }

  static void Run(const BilinearTable& table, const RowBlends& rows) {
    for (ptrdiff_t start = 0; start < table.samples; start += 2 * kUnit) {
      const TapPicker<kLoads> pickers[2] = {{table, start / kUnit}, {table, start / kUnit + 1}};
      const EightFloats first = LoadFloats(&table.first_weights[start]);
      const EightFloats second = LoadFloats(&table.second_weights[start]);
      const auto across = [&](const std::byte* row) {
        pickers[0].PrefetchAfter(row);
        const int16x8_t early = Words(pickers[0].From(row));
        const int16x8_t late = Words(pickers[1].From(row));
        const EightFloats a = ToFloats<T>(vuzp1q_s16(early, late));
        const EightFloats b = ToFloats<T>(vuzp2q_s16(early, late));
        return EightFloats{
            vaddq_f32(vmulq_f32(first.low, a.low), vmulq_f32(second.low, b.low)),
            vaddq_f32(vmulq_f32(first.high, a.high), vmulq_f32(second.high, b.high))};
      };
      EightFloats upper{};
      EightFloats lower{};
      for (const RowBlend& row : rows) {
        if (row.upper_is == RowBlend::Known::kLower) upper = lower;
        if (row.upper_is == RowBlend::Known::kNeither) upper = across(row.upper);
        if (!row.lower_is_known) lower = across(row.lower);
        StoreUpTo<2 * kUnit>(
            reinterpret_cast<T*>(row.out) + start, table.samples - start, [&](T* to) {
              StoreFloats(to, Down(row, upper.low, lower.low), Down(row, upper.high, lower.high));
            });
      }
    }
  }
};

// Sixteen samples a step, with the vertical pass done on the picked taps alone.
template <int kLoads>
struct BilinearKernel<uint8_t, kLoads> {
  // Eight taps, as the vertical pass leaves them.
  HP_INLINE static int16x8_t Down(const RowBlend& row, uint8x8_t upper, uint8x8_t lower) {
    const uint16x8_t coarse =
        vmlal_u8(vmull_u8(upper, vdup_n_u8(static_cast<uint8_t>(row.coarse_weights))), lower,
                 vdup_n_u8(static_cast<uint8_t>(row.coarse_weights >> 8)));
    const int16x8_t rise = vreinterpretq_s16_u16(vsubl_u8(lower, upper));
    return vaddq_s16(vreinterpretq_s16_u16(coarse),
                     vqrdmulhq_n_s16(rise, static_cast<int16_t>(row.fine_weight)));
  }

  static void Run(const BilinearTable& table, const RowBlends& rows) {
    using Format = Fixed<int16_t, uint8_t, true, false>;
    for (ptrdiff_t start = 0; start < table.samples; start += 4 * kUnit) {
      const ptrdiff_t unit = start / kUnit;
      const TapPicker<kLoads> pickers[4] = {
          {table, unit}, {table, unit + 1}, {table, unit + 2}, {table, unit + 3}};
      int16x8_t weights[4];
      for (ptrdiff_t i = 0; i < 4; ++i)
        weights[i] = LoadWords<int16_t>(&table.fixed_weights[start + i * kUnit]);
      for (const RowBlend& row : rows) {
        pickers[0].PrefetchAfter(row.upper);
        pickers[0].PrefetchAfter(row.lower);
        int32x4_t sums[4];
        for (int i = 0; i < 4; ++i) {
          const int16x8_t taps = Down(row, vget_low_u8(pickers[i].From(row.upper)),
                                      vget_low_u8(pickers[i].From(row.lower)));
          sums[i] = vpaddq_s32(vmull_s16(vget_low_s16(taps), vget_low_s16(weights[i])),
                               vmull_high_s16(taps, weights[i]));
        }
        const uint8x16_t bytes = Format::ToBytes(
            vrshrn_high_n_s32(vrshrn_n_s32(sums[0], kWeightBits), sums[1], kWeightBits),
            vrshrn_high_n_s32(vrshrn_n_s32(sums[2], kWeightBits), sums[3], kWeightBits));
        StoreUpTo<4 * kUnit>(row.out + start, table.samples - start,
                             [&](std::byte* to) { Store16(to, bytes); });
      }
    }
  }
};

}  // namespace

void Bilinear(const BilinearTable& table, const RowSum* sums, const Strip& strip) {
  RunBilinear<BilinearKernel>(table, sums, strip);
}

}  // namespace halfpixel::internal::neon
