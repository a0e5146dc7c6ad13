#pragma once

#include <span>
#include <vector>

#include "core/cpu/schedule.h"

namespace halfpixel::internal {

// Runs a program's steps on rows, choosing the kernel for its arithmetic. One for each thread.
class RowMath {
 public:
  RowMath(const Program& program, const Schedule& schedule, const KernelTable& kernels,
          float* transposed);

  // Chooses the plane that kBlend makes, by its index in each outer pass. Rows given to kBlend
  // are in the first of the input planes that it reads.
  void SetPlane(std::span<const int64_t> indices);

  // `pixels` is the width of the rows that come in.
  void Apply(const Step& step, const Band& band, const Strip& strip, size_t pixels);

  // One output of the vertical filter. `rows` holds its taps' rows and room for one more, and is
  // used as scratch.
  void Vertical(int64_t output, const std::byte** rows, std::byte* out, size_t samples);

 private:
  void Horizontal(const Band& band, const Strip& strip) const;
  void ApplyToRow(const Step& step, const std::byte* in, std::byte* out, size_t pixels);

  template <typename Real>
  void Sum(const std::byte* const* rows, DType from, const Real* weights, size_t taps,
           std::byte* out, size_t samples) const;

  const Program& program_;
  const Schedule& schedule_;
  const KernelTable& kernels_;
  float* transposed_;

  std::vector<ptrdiff_t> blend_offsets_;  // In bytes.
  std::vector<const std::byte*> blend_rows_;
  decltype(Pass::weights) blend_weights_;
  decltype(Pass::weights) nonzero_weights_;
};

}  // namespace halfpixel::internal
