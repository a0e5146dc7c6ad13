// From finished sums to elements of the output. Each step treats all of a thread's values at once,
// so that looking at a type costs little.
#pragma once

#include "core/engine/cuda/kernels/sums.h"

namespace halfpixel::internal::cuda {

// A thread's outputs: some rows from `row` on, at a few columns.
template <int N>
struct Patch {
  int row;
  int rows;
  Vector<Column, N> columns;
  Vector<bool, N> wanted;  // A column past the tile repeats the last one, and is not written.
};

// float32 holds a sample of any type that runs here.
template <int N>
using Values = Sums<float, kThreadRows, N>;

template <int N, typename Body>
HP_DEVICE void ForEachValue(const Body& body) {
  Unrolled<kThreadRows>([&](int r) { Unrolled<N>([&](int i) { body(r, i); }); });
}

template <typename Sample, typename Real>
HP_DEVICE float RoundTo(Real sum, const StoreRule& rule) {
  if constexpr (std::is_same_v<Sample, Real>) {
    return sum;
  } else if constexpr (std::is_same_v<Sample, Float16> && std::is_same_v<Real, float>) {
    return Widen(ToFloat16(StoreSample<float>(sum, rule)));
  } else {
    return ToSum<float>(StoreSample<Sample>(sum, rule));
  }
}

template <typename Real, int N>
HP_DEVICE Values<N> RoundToSamples(const DeviceProgram& program,
                                   const Sums<Real, kThreadRows, N>& sums) {
  Values<N> values;
  const StoreRule rule = program.store;
  VisitSample(program.sample, [&](auto zero) {
    ForEachValue<N>(
        [&](int r, int i) { values[r][i] = RoundTo<decltype(zero)>(sums[r][i], rule); });
  });
  return values;
}

// sum_at(columns) runs the second pass, whose format is `format`.
template <typename Sum, int N, typename Summer>
HP_DEVICE Values<N> SamplesOf(const DeviceProgram& program, const Tile& tile, const Patch<N>& patch,
                              const FixedFormat& format, const Summer& sum_at) {
  constexpr bool kFixed = std::is_integral_v<Sum>;
  const auto finished_at = [&](const Vector<Column, N>& columns) {
    Sums<Sum, kThreadRows, N> sums = sum_at(columns);
    if constexpr (kFixed) {
      const FixedFormat own = format;
      ForEachValue<N>([&](int r, int i) { sums[r][i] = EndFixedSum(sums[r][i], own); });
    }
    return sums;
  };

  Sums<Sum, kThreadRows, N> sums = finished_at(patch.columns);
  if (program.premultiply) {
    using Weighed = std::conditional_t<kFixed, uint8_t, Sum>;
    const int alpha = tile.channels.value - 1;
    Vector<Column, N> alpha_columns;
    Unrolled<N>([&](int i) { alpha_columns[i] = {patch.columns[i].x, alpha}; });
    const Sums<Sum, kThreadRows, N> alphas = finished_at(alpha_columns);
    ForEachValue<N>([&](int r, int i) {
      if (patch.columns[i].channel == alpha) return;
      sums[r][i] = Unpremultiply<Weighed>(sums[r][i], alphas[r][i]);
    });
  }
  if constexpr (kFixed) {
    Values<N> values;
    ForEachValue<N>([&](int r, int i) { values[r][i] = static_cast<float>(sums[r][i]); });
    return values;
  } else {
    return RoundToSamples(program, sums);
  }
}

template <typename Real, int N>
HP_DEVICE void Normalize(const DeviceProgram& program, const Tile& tile, const Patch<N>& patch,
                         Values<N>& values) {
  const auto* gains = TableAs<Vector<Real, 2>>(program, program.gains) + tile.first_gain;
  const bool rounds_again = program.output != DType::kFloat32;
  Unrolled<N>([&](int i) {
    const auto pair = ReadAt(gains, program.gains_by_channel ? patch.columns[i].channel : 0);
    Unrolled<kThreadRows>([&](int r) {
      const Real value = std::fma(static_cast<Real>(values[r][i]), pair[0], pair[1]);
      values[r][i] = sizeof(Real) > sizeof(float) && rounds_again ? ToFloatRoundedToOdd(value)
                                                                  : static_cast<float>(value);
    });
  });
}

// An integer's value is already whole and in range.
template <typename Element>
HP_DEVICE Element ToElement(float value) {
  if constexpr (std::is_same_v<Element, Float16>) {
    return ToFloat16(value);
  } else if constexpr (std::is_integral_v<Element>) {
    return static_cast<Element>(static_cast<int32_t>(value));
  } else {
    return FromReal<Element>(value);
  }
}

template <typename Element, int N>
HP_DEVICE void WriteValues(const DeviceProgram& program, const Tile& tile, const Patch<N>& patch,
                           const Values<N>& values, std::byte* output) {
  Vector<int64_t, N> offsets;
  Unrolled<N>([&](int i) { offsets[i] = ColumnOffset(program, tile, patch.columns[i]); });
  const bool as_vectors = N > 1 && tile.stores_vectors;
  Vector<Element*, kThreadRows> rows;
  Unrolled<kThreadRows>([&](int r) {
    rows[r] = reinterpret_cast<Element*>(output) + tile.output_offset +
              OutputOffset(program, program.y, tile.y, patch.row + Min(r, patch.rows - 1));
  });
  Unrolled<kThreadRows>([&](int r) {
    if (r >= patch.rows) return;
    Vector<Element, N> elements;
    Unrolled<N>([&](int i) { elements[i] = ToElement<Element>(values[r][i]); });
    if (as_vectors) return Write(rows[r] + offsets[0], elements);
    Unrolled<N>([&](int i) {
      if (patch.wanted[i]) Write(rows[r] + offsets[i], elements[i]);
    });
  });
}

template <int N>
HP_DEVICE void Deliver(const DeviceProgram& program, const Tile& tile, const Patch<N>& patch,
                       Values<N> values, std::byte* output) {
  if (program.gains.offset != 0) {
    program.gains_in_float32 ? Normalize<float>(program, tile, patch, values)
                             : Normalize<double>(program, tile, patch, values);
  }
  const int frames = program.frames;
  HP_NO_UNROLL
  for (int frame = 0;; output += program.frame_stride * program.output_bytes) {
    VisitSample(program.output, [&](auto zero) {
      WriteValues<decltype(zero)>(program, tile, patch, values, output);
    });
    if (++frame == frames) break;
  }
}

}  // namespace halfpixel::internal::cuda
