// How a first pass reads the input: four samples at a time, so that their loads overlap.
#pragma once

#include "core/engine/cuda/kernels/tile.h"

namespace halfpixel::internal::cuda {

template <typename T>
using Quad = Vector<T, 4>;

struct Addresses {
  Quad<const std::byte*> samples;
  Quad<int32_t> to_alpha;  // In bytes; 0 for alpha itself.
};

// A real tap of weight zero takes no part. The product and the sum are rounded separately.
template <typename Sum>
HP_DEVICE void AddProduct(Sum& sum, Sum weight, Sum sample) {
  if (std::is_integral_v<Sum> || weight != 0) sum += weight * sample;
}

template <typename Sum>
struct alignas(16) BlendTap {
  int64_t offset_bytes;
  Sum weight;
};

// One combination of the outer filters' taps, with the innermost changing fastest.
template <typename Sum>
HP_DEVICE BlendTap<Sum> BlendTapOf(const DeviceProgram& program, uint32_t plane, uint32_t index) {
  BlendTap<Sum> blend{0, 1};
  HP_NO_UNROLL
  for (int i = 0; i < program.outer_rank; ++i) {
    const OuterAxis& axis = program.outer[i];
    if (axis.weights.offset == 0) continue;
    const uint32_t tap = index / axis.taps_inside % axis.taps;
    blend.weight *= ReadAt(TableAs<Sum>(program, axis.weights),
                           int64_t{IndexOf(axis, plane)} * axis.taps + tap);
    blend.offset_bytes += tap * axis.input_stride * program.sample_bytes;
  }
  // A tap past an output's last may lie outside the input.
  if (blend.weight == 0) blend.offset_bytes = 0;
  return blend;
}

// An even number of them. The last threads do this, since the first locates the tile.
template <typename Sum>
HP_DEVICE void StoreBlendTaps(const DeviceProgram& program, uint32_t block, BlendTap<Sum>* blend,
                              int thread) {
  const int taps = program.blend_taps;
  HP_NO_UNROLL
  for (int i = kBlockThreads - 1 - thread; i < taps + taps % 2; i += kBlockThreads) {
    Store(blend + i,
          i < taps ? BlendTapOf<Sum>(program, PlaneOf(program, block), i) : BlendTap<Sum>{0, 0});
  }
}

template <typename Sample, typename Sum>
struct PlainSource {
  static constexpr bool kPrepares = false;

  HP_DEVICE int sample_bytes() const { return sizeof(Sample); }

  HP_DEVICE Quad<Sum> operator()(const Addresses& at, int64_t offset_bytes) const {
    Quad<Sum> values;
    Unrolled<4>([&](int i) { values[i] = ToSum<Sum>(Read<Sample>(at.samples[i] + offset_bytes)); });
    return values;
  }
};

// Looks at the type with each read, which spares the rarer programs a kernel for each type.
template <typename Sum>
struct AnyTypeSource {
  static constexpr bool kPrepares = false;

  DType type;
  int bytes;

  HP_DEVICE int sample_bytes() const { return bytes; }

  HP_DEVICE Quad<Sum> operator()(const Addresses& at, int64_t offset_bytes) const {
    Quad<Sum> values;
    VisitSample(type,
                [&](auto zero) { values = PlainSource<decltype(zero), Sum>()(at, offset_bytes); });
    return values;
  }
};

// Sums the planes of the outer filters, if there are any.
template <typename Source, typename Sum>
struct BlendedSource {
  static constexpr bool kPrepares = false;

  Source source;
  const BlendTap<Sum>* taps;
  int count;

  HP_DEVICE int sample_bytes() const { return source.sample_bytes(); }

  HP_DEVICE Quad<Sum> operator()(const Addresses& at, int64_t offset_bytes) const {
    if (count == 0) return source(at, offset_bytes);
    Quad<Sum> sums{};
    // Two planes at a time. The list has an even length, or a last tap of weight zero.
    HP_NO_UNROLL
    for (int k = 0; k < count; k += 2) {
      const auto first = Load<BlendTap<Sum>>(taps + k);
      const auto second = Load<BlendTap<Sum>>(taps + k + 1);
      const Quad<Sum> first_values = source(at, offset_bytes + first.offset_bytes);
      const Quad<Sum> second_values = source(at, offset_bytes + second.offset_bytes);
      Unrolled<4>([&](int i) {
        AddProduct(sums[i], first.weight, first_values[i]);
        AddProduct(sums[i], second.weight, second_values[i]);
      });
    }
    return sums;
  }
};

// Weighs colours by alpha, if asked to. The passes also round between them only for this source.
template <typename Source, typename Sum>
struct PreparedSource {
  static constexpr bool kPrepares = true;

  Source source;
  bool premultiply;

  HP_DEVICE int sample_bytes() const { return source.sample_bytes(); }

  HP_DEVICE Quad<Sum> operator()(Addresses at, int64_t offset_bytes) const {
    using Weighed = std::conditional_t<std::is_integral_v<Sum>, uint8_t, Sum>;
    Quad<Sum> values = source(at, offset_bytes);
    if (!premultiply) return values;
    Unrolled<4>([&](int i) { at.samples[i] += at.to_alpha[i]; });
    const Quad<Sum> alphas = source(at, offset_bytes);
    Unrolled<4>([&](int i) {
      if (at.to_alpha[i] != 0) values[i] = Premultiply<Weighed>(values[i], alphas[i]);
    });
    return values;
  }
};

// Calls visit(source) with the quickest one that can read the program's input.
template <typename Sum, typename Visitor>
HP_DEVICE void VisitSource(const DeviceProgram& program, const BlendTap<Sum>* blend,
                           const Visitor& visit) {
  const bool prepares = program.premultiply || program.rounds_between_passes;
  const int taps = program.blend_taps;
  if constexpr (std::is_integral_v<Sum>) {
    using Plain = PlainSource<uint8_t, Sum>;
    prepares ? visit(PreparedSource<Plain, Sum>{{}, true}) : visit(Plain{});
  } else {
    if constexpr (std::is_same_v<Sum, float>) {
      if (!prepares && taps == 0) {
        return VisitSample(program.sample,
                           [&](auto zero) { visit(PlainSource<decltype(zero), Sum>{}); });
      }
      if (!prepares && program.sample == DType::kFloat32) {
        return visit(BlendedSource<PlainSource<float, Sum>, Sum>{{}, blend, taps});
      }
    }
    using Blended = BlendedSource<AnyTypeSource<Sum>, Sum>;
    const Blended blended{{program.sample, program.sample_bytes}, blend, taps};
    visit(PreparedSource<Blended, Sum>{blended, program.premultiply});
  }
}

}  // namespace halfpixel::internal::cuda
