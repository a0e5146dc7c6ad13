// Both passes over one tile: the first from the input into shared memory, the second from there to
// the output.
#pragma once

#include "core/engine/cuda/kernels/output.h"

namespace halfpixel::internal::cuda {

template <typename Sum>
class FilterTile {
 public:
  // What lies between the passes.
  using Between = std::conditional_t<std::is_integral_v<Sum>, int16_t, Sum>;

  HP_DEVICE FilterTile(const DeviceProgram& program, const Job& job, Tile& tile, std::byte* shared)
      : program_(program),
        input_(job.input),
        output_(job.output),
        tile_(tile),
        blend_(reinterpret_cast<BlendTap<Sum>*>(shared)),
        between_(reinterpret_cast<Between*>(shared + program.blend_bytes)),
        pitch_(program.pitch) {}

  // Three steps, with all threads finishing one before any starts the next.
  template <bool kHorizontalFirst>
  HP_DEVICE void Prepare(int thread, uint32_t block) const {
    if (thread == 0) tile_ = Arrange<kHorizontalFirst>(LocateTile(program_, block));
    if constexpr (!std::is_integral_v<Sum>) StoreBlendTaps(program_, block, blend_, thread);
  }

  template <bool kHorizontalFirst>
  HP_DEVICE void FirstPass(int thread) const {
    if constexpr (kHorizontalFirst) {
      VisitSource(program_, blend_, [&](const auto& source) { FirstHorizontal(thread, source); });
    } else if (!tile_.loads_vectors) {
      VisitSource(program_, blend_, [&](const auto& source) { FirstVertical(thread, source); });
    } else if constexpr (std::is_integral_v<Sum>) {
      FirstVerticalOnVectors<uint8_t>(thread);
    } else if constexpr (std::is_same_v<Sum, float>) {
      VisitSample(program_.sample,
                  [&](auto zero) { FirstVerticalOnVectors<decltype(zero)>(thread); });
    }
  }

  template <bool kHorizontalFirst>
  HP_DEVICE void SecondPass(int thread) const {
    if constexpr (kHorizontalFirst) {
      SecondVertical(thread);
    } else {
      SecondHorizontal(thread);
    }
  }

 private:
  template <bool kHorizontalFirst>
  HP_DEVICE Tile Arrange(Tile tile) const {
    if constexpr (kHorizontalFirst) {
      tile.stores_vectors = CanStoreVectors(program_, tile, output_, 4);
      tile.first_across = Divisor::Of(tile.output_samples());
      tile.second_across = Divisor::Of(CeilDivide(tile.output_samples(), 4));
    } else {
      tile.loads_vectors = program_.may_load_vectors && IsAligned(input_, kVectorBytes);
      const int samples = tile.loads_vectors ? kVectorBytes / program_.sample_bytes : 4;
      tile.lead = tile.loads_vectors ? static_cast<int>(tile.input_offset & (samples - 1)) : 0;
      tile.first_across = Divisor::Of(CeilDivide(tile.lead + tile.input_samples(), samples));
      tile.second_across = Divisor::Of(tile.output_samples());
    }
    return tile;
  }

  template <bool kMayRound, int kRows, int N>
  HP_DEVICE Sums<Between, kRows, N> EndFirstPass(Sums<Sum, kRows, N> sums,
                                                 const FixedFormat& format) const {
    if constexpr (kMayRound && !std::is_integral_v<Sum>) {
      if (program_.rounds_between_passes) {
        const Values<N> rounded = RoundToSamples(program_, sums);
        ForEachValue<N>([&](int r, int i) { sums[r][i] = rounded[r][i]; });
      }
    }
    if constexpr (std::is_integral_v<Sum>) {
      Sums<Between, kRows, N> ended;
      const auto end_all = [&](const FixedFormat own) {
        Unrolled<kRows>([&](int r) {
          Unrolled<N>([&](int i) { ended[r][i] = EndFixedSum(sums[r][i], own); });
        });
      };
      // The usual format gets code of its own, with no choice left to make for each sample.
      format.to == DType::kInt16 ? end_all({.to = DType::kInt16, .shift = format.shift})
                                 : end_all(format);
      return ended;
    } else {
      return sums;
    }
  }

  template <typename Source>
  HP_DEVICE void FirstHorizontal(int thread, const Source& source) const {
    const int bytes = source.sample_bytes();
    const int rows = tile_.y.window.size;
    const std::byte* corner = input_ + tile_.input_offset * bytes;
    const int64_t row_bytes = program_.y.input_stride * bytes;
    const auto pixel_bytes = static_cast<uint32_t>(program_.channels * bytes);
    ForEachCell(thread, CeilDivide(rows, 4), tile_.first_across, [&](int quad, int index) {
      const Division place = tile_.channels.Divide(index);
      Addresses at;
      Unrolled<4>([&](int r) {
        at.samples[r] = corner + Min(4 * quad + r, rows - 1) * row_bytes + place.remainder * bytes;
        at.to_alpha[r] = (tile_.channels.value - 1 - place.remainder) * bytes;
      });
      constexpr int kTapsAtOnce = Source::kPrepares ? 1 : 4;
      const Quad<Sum> row_sums = SumHorizontally<Sum, kTapsAtOnce>(
          program_, tile_, place.quotient,
          [&](uint32_t x) { return source(at, int64_t{x} * pixel_bytes); });
      const auto ended = EndFirstPass<Source::kPrepares>(AsColumn(row_sums), program_.x.format);
      Unrolled<4>([&](int r) {
        if (4 * quad + r < rows) between_[(4 * quad + r) * pitch_ + index] = ended[r][0];
      });
    });
  }

  // A thread's columns lie far apart, so that each load of a warp reads one run.
  template <typename Source>
  HP_DEVICE void FirstVertical(int thread, const Source& source) const {
    const int bytes = source.sample_bytes();
    const std::byte* corner = input_ + tile_.input_offset * bytes;
    const int64_t row_bytes = program_.y.input_stride * bytes;
    ForEachGroup(thread, tile_.first_across, [&](int row, int rows, int cell) {
      Quad<int> indices;
      Addresses at;
      Unrolled<4>([&](int i) {
        indices[i] = cell + i * tile_.first_across.value;
        const Division place = tile_.channels.Divide(Min(indices[i], tile_.input_samples() - 1));
        at.samples[i] = corner + (place.quotient * program_.channels + place.remainder) * bytes;
        at.to_alpha[i] = (tile_.channels.value - 1 - place.remainder) * bytes;
      });
      constexpr int kAhead = Source::kPrepares ? 1 : 2;
      const auto sums =
          SumVertically<kThreadRows, 4, kAhead>(program_, Group<Sum>(program_, tile_, row),
                                                [&](int y) { return source(at, y * row_bytes); });
      const auto ended = EndFirstPass<Source::kPrepares>(sums, program_.y.format);
      ForEachValue<4>([&](int r, int i) {
        if (r < rows) between_[(row + r) * pitch_ + indices[i]] = ended[r][i];
      });
    });
  }

  template <typename Sample>
  HP_DEVICE void FirstVerticalOnVectors(int thread) const {
    constexpr int kSamples = kVectorBytes / sizeof(Sample);
    constexpr int kRows = VectorGroupRows(sizeof(Sample));
    const std::byte* corner = input_ + (tile_.input_offset - tile_.lead) * sizeof(Sample);
    const int64_t row_bytes = program_.y.input_stride * sizeof(Sample);
    ForEachGroup(thread, tile_.first_across, [&](int row, int rows, int cell) {
      const std::byte* column = corner + cell * kVectorBytes;
      const Group<Sum> group(program_, tile_, row);
      Sums<Sum, kRows, kSamples> sums;
      if constexpr (std::is_integral_v<Sum>) {
        sums = SumBytesVertically<kRows>(
            program_, group, [&](int y) { return Read<Quad<uint32_t>>(column + y * row_bytes); });
      } else {
        sums = SumVertically<kRows, kSamples, kRowsInFlight>(program_, group, [&](int y) {
          return Read<Vector<Sample, kSamples>>(column + y * row_bytes);
        });
      }
      const auto ended = EndFirstPass<false>(sums, program_.y.format);
      Unrolled<kRows>([&](int r) {
        if (r < rows) Store(between_ + (row + r) * pitch_ + cell * kSamples, ended[r]);
      });
    });
  }

  HP_DEVICE void SecondHorizontal(int thread) const {
    const int height = tile_.y.outputs;
    const int channels = tile_.channels.value;
    ForEachCell(thread, CeilDivide(height, 4), tile_.second_across, [&](int quad, int index) {
      const Patch<1> patch{4 * quad, height - 4 * quad, {ColumnAt(program_, tile_, index)}, {true}};
      const auto sum_at = [&](const Vector<Column, 1>& columns) {
        Quad<const Between*> rows;
        Unrolled<4>([&](int r) {
          rows[r] =
              between_ + Min(patch.row + r, height - 1) * pitch_ + tile_.lead + columns[0].channel;
        });
        const auto read = [&](int x) {
          Quad<Sum> samples;
          Unrolled<4>([&](int r) { samples[r] = rows[r][x * channels]; });
          return samples;
        };
        constexpr int kTapsAtOnce = std::is_same_v<Sum, double> ? 4 : 8;  // As registers allow.
        return AsColumn(SumHorizontally<Sum, kTapsAtOnce>(program_, tile_, columns[0].x, read));
      };
      Deliver(program_, tile_, patch,
              SamplesOf<Sum>(program_, tile_, patch, program_.x.format, sum_at), output_);
    });
  }

  // A thread's columns are neighbours if they can be written as one vector, and else far apart.
  HP_DEVICE void SecondVertical(int thread) const {
    const bool neighbours = tile_.stores_vectors;
    const bool loads_vectors = neighbours && !program_.premultiply;
    ForEachGroup(thread, tile_.second_across, [&](int row, int rows, int cell) {
      Patch<4> patch{row, rows};
      Unrolled<4>([&](int i) {
        const int index = neighbours ? 4 * cell + i : cell + i * tile_.second_across.value;
        patch.wanted[i] = index < tile_.output_samples();
        patch.columns[i] = ColumnAt(program_, tile_, Min(index, tile_.output_samples() - 1));
      });
      const Group<Sum> group(program_, tile_, row);
      const auto sum_at = [&](const Quad<Column>& columns) {
        Quad<const Between*> tops;
        Unrolled<4>([&](int i) {
          tops[i] = between_ + columns[i].x * tile_.channels.value + columns[i].channel;
        });
        return SumVertically<kThreadRows, 4, 1>(program_, group, [&](int y) {
          if (loads_vectors) return Load<Quad<Between>>(tops[0] + y * pitch_);
          Quad<Between> samples;
          Unrolled<4>([&](int i) { samples[i] = tops[i][y * pitch_]; });
          return samples;
        });
      };
      Deliver(program_, tile_, patch,
              SamplesOf<Sum>(program_, tile_, patch, program_.y.format, sum_at), output_);
    });
  }

  // Calls body(first row, rows, column) for the cells of each group of output rows.
  template <typename Body>
  HP_DEVICE void ForEachGroup(int thread, Divisor across, const Body& body) const {
    const int size = program_.group_rows;
    const int height = tile_.y.outputs;
    ForEachCell(thread, (height + size - 1) >> (size >> 1), across, [&](int group, int cell) {
      body(group * size, Min(size, height - group * size), cell);
    });
  }

  static HP_DEVICE Sums<Sum, 4, 1> AsColumn(const Quad<Sum>& sums) {
    Sums<Sum, 4, 1> column;
    Unrolled<4>([&](int r) { column[r][0] = sums[r]; });
    return column;
  }

  const DeviceProgram& program_;
  const std::byte* input_;
  std::byte* output_;
  Tile& tile_;
  BlendTap<Sum>* blend_;
  Between* between_;
  int pitch_;
};

}  // namespace halfpixel::internal::cuda
