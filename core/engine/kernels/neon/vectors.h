// Loads, stores and roundings that the NEON kernels share.
#pragma once

#include <arm_neon.h>

#include <cstring>

#include "core/engine/kernels/neon/neon.h"
#include "core/engine/kernels/scalar/scalar.h"
#include "core/engine/kernels/vector_support.h"

namespace halfpixel::internal::neon {

inline constexpr size_t kFloats = 4;  // In a vector.

HP_INLINE uint8x16_t Load16(const void* from) {
  return vld1q_u8(static_cast<const uint8_t*>(from));
}
HP_INLINE void Store16(void* to, uint8x16_t value) { vst1q_u8(static_cast<uint8_t*>(to), value); }

// Eight samples of one or two bytes, as 16 bits each.
template <typename T>
HP_INLINE int16x8_t LoadWords(const void* from) {
  if constexpr (sizeof(T) == 2) {
    return vreinterpretq_s16_u8(Load16(from));
  } else if constexpr (std::is_signed_v<T>) {
    return vmovl_s8(vld1_s8(static_cast<const int8_t*>(from)));
  } else {
    return vreinterpretq_s16_u16(vmovl_u8(vld1_u8(static_cast<const uint8_t*>(from))));
  }
}

// Two vectors, which is what a vector of 16-bit samples widens to.
struct EightFloats {
  float32x4_t low;
  float32x4_t high;
};

HP_INLINE EightFloats UnsignedToFloats(int16x8_t words) {
  // Zipping with zeros widens on any vector pipe, where some cores have one for shifts.
  return {vcvtq_f32_s32(vreinterpretq_s32_s16(vzip1q_s16(words, vdupq_n_s16(0)))),
          vcvtq_f32_s32(vreinterpretq_s32_s16(vzip2q_s16(words, vdupq_n_s16(0))))};
}

// From what LoadWords gives.
template <typename T>
HP_INLINE EightFloats ToFloats(int16x8_t words) {
  if constexpr (std::is_same_v<T, Float16>) {
    const float16x8_t halves = vreinterpretq_f16_s16(words);
    return {vcvt_f32_f16(vget_low_f16(halves)), vcvt_high_f32_f16(halves)};
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    return {vreinterpretq_f32_s16(vzip1q_s16(vdupq_n_s16(0), words)),
            vreinterpretq_f32_s16(vzip2q_s16(vdupq_n_s16(0), words))};
  } else if constexpr (std::is_signed_v<T>) {
    return {vcvtq_f32_s32(vmovl_s16(vget_low_s16(words))), vcvtq_f32_s32(vmovl_high_s16(words))};
  } else {
    return UnsignedToFloats(words);
  }
}

template <typename T>
HP_INLINE EightFloats LoadFloats(const T* from) {
  if constexpr (std::is_same_v<T, float>) {
    return {vld1q_f32(from), vld1q_f32(from + kFloats)};
  } else {
    return ToFloats<T>(LoadWords<T>(from));
  }
}

// In the high half of each element.
HP_INLINE uint16x8_t ToBfloat16(float32x4_t values) {
  const uint32x4_t bits = vreinterpretq_u32_f32(values);
  const uint32x4_t odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
  const uint32x4_t rounded = vaddq_u32(bits, vaddq_u32(odd, vdupq_n_u32(0x7fff)));
  const uint32x4_t quiet = vorrq_u32(bits, vdupq_n_u32(0x400000));
  return vreinterpretq_u16_u32(vbslq_u32(vceqq_f32(values, values), rounded, quiet));
}

// The conversion saturates, but makes NaN zero where the lowest is wanted.
HP_INLINE int32x4_t ToSigned(float32x4_t values) {
  return vbslq_s32(vceqq_f32(values, values), vcvtnq_s32_f32(values), vdupq_n_s32(INT32_MIN));
}

// Rounds as FromReal does.
template <typename T>
HP_INLINE void StoreFloats(T* to, float32x4_t low, float32x4_t high) {
  if constexpr (std::is_same_v<T, float>) {
    vst1q_f32(to, low);
    vst1q_f32(to + kFloats, high);
  } else if constexpr (std::is_same_v<T, Float16>) {
    Store16(to, vreinterpretq_u8_f16(vcvt_high_f16_f32(vcvt_f16_f32(low), high)));
  } else if constexpr (std::is_same_v<T, Bfloat16>) {
    Store16(to, vreinterpretq_u8_u16(vuzp2q_u16(ToBfloat16(low), ToBfloat16(high))));
  } else if constexpr (std::is_signed_v<T>) {
    const int16x8_t words = vqmovn_high_s32(vqmovn_s32(ToSigned(low)), ToSigned(high));
    if constexpr (sizeof(T) == 2) {
      vst1q_s16(to, words);
    } else {
      vst1_s8(to, vqmovn_s16(words));
    }
  } else {
    const uint16x8_t words = vqmovn_high_u32(vqmovn_u32(vcvtnq_u32_f32(low)), vcvtnq_u32_f32(high));
    if constexpr (sizeof(T) == 2) {
      vst1q_u16(to, words);
    } else {
      vst1_u8(to, vqmovn_u16(words));
    }
  }
}

HP_INLINE float32x4_t AddProduct(float32x4_t sum, float32x4_t samples, float weight) {
  return vaddq_f32(sum, vmulq_n_f32(samples, weight));
}

// A format for RunFixed.
template <typename InType, typename OutType, bool kIsHalfEven, bool kIsWide>
struct Fixed {
  using In = InType;
  using Out = OutType;
  static constexpr bool kWide = kIsWide;
  static constexpr bool kHalfEven = kIsHalfEven;
  static constexpr int kEntriesPerPair = kWide ? 2 : 1;

  // A pair's weights, for Sum::AddByLane.
  HP_INLINE static int16x4_t LoadEntries(const WeightPair* entries) {
    if constexpr (kWide) return vld1_s16(&entries->even);
    uint32_t bits = 0;
    std::memcpy(&bits, entries, sizeof(bits));
    return vcreate_s16(bits);
  }

  // Four sums. Wide weights keep four more, of their high parts. Both additions take the low or
  // the high half of `samples`, as kHalf is 0 or 1.
  struct Sum {
    int32x4_t low;
    int32x4_t high;

    // Times the weight of one tap of a pair.
    template <int kHalf, int kTap>
    HP_INLINE void AddByLane(int16x8_t samples, int16x4_t entries) {
      if constexpr (kWide) high = ByLane<kHalf, kTap>(high, samples, entries);
      low = ByLane < kHalf, kWide ? 2 + kTap : kTap > (low, samples, entries);
    }

    // Each times its own weight, of the eight at `weights`. Wide weights have eight more after.
    template <int kHalf>
    HP_INLINE void AddEach(int16x8_t samples, const WeightPair* weights) {
      if constexpr (kWide) high = Each<kHalf>(high, samples, LoadWords<int16_t>(weights));
      low = Each<kHalf>(low, samples, LoadWords<int16_t>(kWide ? weights + 4 : weights));
    }

    HP_INLINE int32x4_t Total() const {
      return kWide ? vaddq_s32(low, vshlq_n_s32(high, kLowWeightBits)) : low;
    }

    template <int kHalf, int kLane>
    HP_INLINE static int32x4_t ByLane(int32x4_t sum, int16x8_t samples, int16x4_t weights) {
      if constexpr (kHalf == 1) return vmlal_high_lane_s16(sum, samples, weights, kLane);
      return vmlal_lane_s16(sum, vget_low_s16(samples), weights, kLane);
    }
    template <int kHalf>
    HP_INLINE static int32x4_t Each(int32x4_t sum, int16x8_t samples, int16x8_t weights) {
      if constexpr (kHalf == 1) return vmlal_high_s16(sum, samples, weights);
      return vmlal_s16(sum, vget_low_s16(samples), vget_low_s16(weights));
    }
  };

  explicit Fixed(const FixedFormat& format)
      : bias(vdupq_n_s32(format.bias)), left_shift(vdupq_n_s32(-format.shift)) {}

  HP_INLINE Sum Start() const { return {bias, vdupq_n_s32(0)}; }

  // Adds one tap of a pair to eight outputs, which are two sums.
  template <int kTap>
  HP_INLINE static void AddTap(int16x8_t samples, int16x4_t entries, Sum* sums) {
    sums[0].template AddByLane<0, kTap>(samples, entries);
    sums[1].template AddByLane<1, kTap>(samples, entries);
  }

  // The first part of EndFixedSum, and for int16 all of it.
  HP_INLINE int16x8_t ToWords(int32x4_t first, int32x4_t second) const {
    return vqmovn_high_s32(vqmovn_s32(vshlq_s32(first, left_shift)), vshlq_s32(second, left_shift));
  }

  // The rest of it, for uint8.
  HP_INLINE static uint8x16_t ToBytes(int16x8_t first, int16x8_t second) {
    if constexpr (!kIsHalfEven) return vqmovun_high_s16(vqmovun_s16(first), second);
    return vqrshrun_high_n_s16(vqrshrun_n_s16(LowerEvenTies(first), kFractionBits),
                               LowerEvenTies(second), kFractionBits);
  }

  // Rounding half up is wrong only for a tie above an even number. Lowering by one every value
  // with an even whole part cures that, and changes how no other rounds.
  HP_INLINE static int16x8_t LowerEvenTies(int16x8_t words) {
    const uint16x8_t is_odd = vtstq_s16(words, vdupq_n_s16(1 << kFractionBits));
    return vqaddq_s16(words, vreinterpretq_s16_u16(vmvnq_u16(is_odd)));
  }

  int32x4_t bias;
  int32x4_t left_shift;
};

}  // namespace halfpixel::internal::neon
