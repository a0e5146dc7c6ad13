#pragma once

#include <span>
#include <vector>

#include "core/engine/cpu/schedule.h"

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
  void Apply(const Step& step, const Band& band, const Strip& strip, size_t pixels) const;

  // `sums` are those of the output rows from `first_output` on.
  void Vertical(const RowSum* sums, int64_t first_output, const Band& band, const Strip& strip,
                size_t samples) const;

 private:
  void Horizontal(const Band& band, const Strip& strip) const;
  template <typename Real>
  void AddVerticalZeroTaps(const RowSum* sums, int64_t first_output, const Strip& strip,
                           size_t samples) const;
  template <typename Real>
  void AddHorizontalZeroTaps(const RowTaps<Real>& taps, const Band& band, const Strip& strip) const;
  void SumReals(const RowSum* sums, const Strip& strip, DType from, size_t samples) const;
  void Store(const std::byte* in, DType to, std::byte* out, size_t samples) const;

  const Program& program_;
  const Schedule& schedule_;
  const KernelTable& kernels_;
  float* transposed_;

  std::array<RowSum, kMaxStripRows> loads_;
  std::array<RowSum, kMaxStripRows> blends_;
  std::vector<ptrdiff_t> blend_offsets_;  // In bytes.
  decltype(Pass::weights) blend_weights_;
};

}  // namespace halfpixel::internal
