// Kernels for AVX2 with FMA and F16C. kernels.h gives their contracts.
#pragma once

#include "core/kernels/kernels.h"

namespace halfpixel::internal::avx2 {

void VerticalFixed(const std::byte* const* rows, const WeightPair* weights, int pairs,
                   const FixedFormat& format, std::byte* out, size_t samples);
void VerticalFloat(const std::byte* const* rows, DType from, const float* weights, int taps,
                   float* out, size_t samples);
void HorizontalFixed(const FixedTable& table, const Strip& strip);
void HorizontalFloat(const RealTable<float>& table, const Strip& strip, float* scratch);
void Pick(const PickTable& table, const Strip& strip);
void StoreFloat(const float* in, const StoreRule& rule, DType to, std::byte* out, size_t samples);
void Normalize(const std::byte* in, DType from, const GainPattern<float>& pattern, DType to,
               std::byte* out, size_t samples);
void PremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                    size_t pixels);
void UnpremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                      size_t pixels);

}  // namespace halfpixel::internal::avx2
