// The kernel table. Scalar fills every slot and defines the results; an instruction set replaces
// the slots that it speeds up, and gives the same bits.
//
// Kernels write exactly the outputs they are asked for, and no output overlaps an input.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "core/base/arithmetic.h"
#include "core/kernels/tables.h"

namespace halfpixel::internal {

// Up to kMaxStripRows rows, which share a horizontal table.
struct Strip {
  const std::byte* const* in;
  std::byte* const* out;
  int rows;
};

inline constexpr int kMaxStripRows = 8;

// A gain and a bias that repeat every `period` samples. Both arrays go on for kPatternSlack
// more entries, so that a vector can be loaded at any phase.
template <typename Real>
struct GainPattern {
  const Real* gain;
  const Real* bias;
  size_t period;
};

inline constexpr size_t kPatternSlack = 16;

struct KernelTable {
  const char* name;

  // out[i] = sum over k of weight k * rows[k][i], for i < samples. `pairs` counts pairs of rows.
  void (*vertical_fixed)(const std::byte* const* rows, const WeightPair* weights, int pairs,
                         const FixedFormat& format, std::byte* out, size_t samples);
  // The same from any type that FitsFloat32. No weight is zero. One row of weight 1 converts.
  void (*vertical_float)(const std::byte* const* rows, DType from, const float* weights, int taps,
                         float* out, size_t samples);

  // These three may read the table's `slack_bytes` past the end of an input row.
  void (*horizontal_fixed)(const FixedTable& table, const Strip& strip);
  // `scratch` holds table.scratch_floats, and is aligned to 64 bytes.
  void (*horizontal_float)(const RealTable<float>& table, const Strip& strip, float* scratch);
  void (*pick)(const PickTable& table, const Strip& strip);

  // Rounds sums to a type that FitsFloat32.
  void (*store_float)(const float* in, const StoreRule& rule, DType to, std::byte* out,
                      size_t samples);
  // fma(in, gain, bias), from a type that FitsFloat32 to a float type that does.
  void (*normalize)(const std::byte* in, DType from, const GainPattern<float>& pattern, DType to,
                    std::byte* out, size_t samples);

  // For uint8 or any real type. Alpha is the last of each pixel's `channels` samples.
  void (*premultiply)(const std::byte* in, DType type, size_t channels, std::byte* out,
                      size_t pixels);
  void (*unpremultiply)(const std::byte* in, DType type, size_t channels, std::byte* out,
                        size_t pixels);
};

// The tables that this processor can run, slowest first.
const std::vector<KernelTable>& AvailableKernels();

// Null if there is none of that name here. "auto" is the fastest.
const KernelTable* FindKernels(std::string_view name);

}  // namespace halfpixel::internal
