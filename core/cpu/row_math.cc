#include "core/cpu/row_math.h"

#include "core/kernels/scalar/scalar.h"

namespace halfpixel::internal {

RowMath::RowMath(const Program& program, const Schedule& schedule, const KernelTable& kernels,
                 float* transposed)
    : program_(program), schedule_(schedule), kernels_(kernels), transposed_(transposed) {
  if (!program.real) return;
  VisitReal(*program.real, [&](auto zero) {
    blend_weights_ = std::vector<decltype(zero)>();
    nonzero_weights_ = std::vector<decltype(zero)>(program.y.stride);
  });
}

void RowMath::SetPlane(std::span<const int64_t> indices) {
  if (!program_.blends()) return;
  VisitReal(*program_.real, [&](auto zero) {
    using Real = decltype(zero);
    auto& weights = std::get<std::vector<Real>>(blend_weights_);
    weights.assign(1, 1);
    blend_offsets_.assign(1, 0);
    // Each filter multiplies the list by its own taps, with the innermost changing fastest.
    for (size_t i = 0; i < indices.size(); ++i) {
      const Pass& pass = program_.outer[i];
      if (!pass.filters()) continue;
      const Real* own = pass.Weights<Real>(indices[i]);
      const auto step = static_cast<ptrdiff_t>(pass.input_stride * SampleBytes(program_.sample));
      const auto so_far = static_cast<ptrdiff_t>(weights.size());
      for (ptrdiff_t entry = 0; entry < so_far; ++entry) {
        for (int tap = 0; tap < pass.count[indices[i]]; ++tap) {
          if (weights[entry] * own[tap] == 0) continue;
          weights.push_back(weights[entry] * own[tap]);
          blend_offsets_.push_back(blend_offsets_[entry] + tap * step);
        }
      }
      weights.erase(weights.begin(), weights.begin() + so_far);
      blend_offsets_.erase(blend_offsets_.begin(), blend_offsets_.begin() + so_far);
    }
  });
  blend_rows_.resize(blend_offsets_.size());
}

template <typename Real>
void RowMath::Sum(const std::byte* const* rows, DType from, const Real* weights, size_t taps,
                  std::byte* out, size_t samples) const {
  if constexpr (std::is_same_v<Real, float>) {
    kernels_.vertical_float(rows, from, weights, static_cast<int>(taps),
                            reinterpret_cast<float*>(out), samples);
  } else {
    scalar::VerticalReal(rows, from, weights, static_cast<int>(taps), reinterpret_cast<Real*>(out),
                         samples);
  }
}

void RowMath::Vertical(int64_t output, const std::byte** rows, std::byte* out, size_t samples) {
  const Pass& y = program_.y;
  const int count = y.count[output];
  if (!program_.real) {
    rows[count] = rows[count - 1];  // An odd tap pairs with a weight of zero.
    kernels_.vertical_fixed(rows, &schedule_.vertical_weights[output * schedule_.vertical_entries],
                            (count + 1) / 2, y.fixed, out, samples);
    return;
  }
  VisitReal(*program_.real, [&](auto zero) {
    using Real = decltype(zero);
    const Real* all = y.Weights<Real>(output);
    Real* weights = std::get<std::vector<Real>>(nonzero_weights_).data();
    size_t taps = 0;
    for (int tap = 0; tap < count; ++tap) {
      if (all[tap] == 0) continue;
      weights[taps] = all[tap];
      rows[taps++] = rows[tap];
    }
    Sum(rows, schedule_.vertical_from, weights, taps, out, samples);
  });
}

void RowMath::Horizontal(const Band& band, const Strip& strip) const {
  if (const auto* picks = std::get_if<PickTable>(&band.horizontal)) {
    kernels_.pick(*picks, strip);
  } else if (const auto* fixed = std::get_if<FixedTable>(&band.horizontal)) {
    kernels_.horizontal_fixed(*fixed, strip);
  } else if (const auto* floats = std::get_if<RealTable<float>>(&band.horizontal)) {
    kernels_.horizontal_float(*floats, strip, transposed_);
  } else if (const auto* doubles = std::get_if<RealTable<double>>(&band.horizontal)) {
    scalar::HorizontalReal(*doubles, strip);
  } else {
    scalar::HorizontalReal(std::get<RealTable<Float128>>(band.horizontal), strip);
  }
}

void RowMath::ApplyToRow(const Step& step, const std::byte* in, std::byte* out, size_t pixels) {
  const size_t channels = program_.inner.length;
  if (step.kind == Step::Kind::kPremultiply)
    return kernels_.premultiply(in, step.from, channels, out, pixels);
  if (step.kind == Step::Kind::kUnpremultiply)
    return kernels_.unpremultiply(in, step.from, channels, out, pixels);
  const size_t samples = pixels * channels;
  VisitReal(*program_.real, [&](auto zero) {
    using Real = decltype(zero);
    if (step.kind == Step::Kind::kLoad) {
      const Real one = 1;
      Sum(&in, step.from, &one, 1, out, samples);
    } else if (step.kind == Step::Kind::kBlend) {
      for (size_t i = 0; i < blend_rows_.size(); ++i) blend_rows_[i] = in + blend_offsets_[i];
      Sum(blend_rows_.data(), step.from, std::get<std::vector<Real>>(blend_weights_).data(),
          blend_rows_.size(), out, samples);
    } else if constexpr (std::is_same_v<Real, float>) {
      kernels_.store_float(reinterpret_cast<const float*>(in), program_.store, step.to, out,
                           samples);
    } else {
      scalar::StoreReal(reinterpret_cast<const Real*>(in), program_.store, step.to, out, samples);
    }
  });
}

void RowMath::Apply(const Step& step, const Band& band, const Strip& strip, size_t pixels) {
  if (step.kind == Step::Kind::kHorizontal) return Horizontal(band, strip);
  if (step.kind == Step::Kind::kArrange) return kernels_.pick(*band.arrangement, strip);
  for (int row = 0; row < strip.rows; ++row)
    ApplyToRow(step, strip.in[row], strip.out[row], pixels);
}

}  // namespace halfpixel::internal
