// Rewrites of a program that change no output.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/engine/plan/program.h"

namespace halfpixel::internal::cuda {

// Turns a copy into the pick that does the same.
void SpellOutCopy(Pass& pass);

// Treats several small planes as one tall one, so that a block has enough to do.
void StackSmallPlanes(Program& program);

// The part of an input that a program reads, as rows laid end to end.
class PackedInput {
 public:
  // Makes `program` read the packed bytes. If packing would save little, they are the whole input.
  PackedInput(Program& program, int64_t input_bytes);

  int64_t size_bytes() const { return size_bytes_; }

  // Writes the packed bytes from `offset` on.
  void Gather(const std::byte* input, int64_t offset, std::span<std::byte> target) const;

 private:
  // The indices of one axis that are read.
  struct Kept {
    std::vector<Range> runs;
    std::vector<int64_t> ranks;  // For each run, how many indices come before it; then the total.
    int64_t stride_bytes = 0;

    static Kept Of(const Pass& pass, int64_t sample_bytes);
    int64_t size() const { return ranks.back(); }
    int64_t IndexAt(int64_t rank) const;
    int64_t RankOf(int64_t index) const;
  };

  std::vector<Kept> axes_;  // From y outward.
  int64_t first_byte_ = 0;
  int64_t row_bytes_;
  int64_t pitch_bytes_;
  int64_t size_bytes_;
};

}  // namespace halfpixel::internal::cuda
