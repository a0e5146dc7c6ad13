#include "core/engine/plan/spatial.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <initializer_list>

#include "core/base/errors.h"
#include "core/engine/plan/onnx.h"
#include "core/engine/plan/size_rules.h"

namespace halfpixel::internal {
namespace {

using Formula = LibrarySampling::Formula;
using Scheme = Numerics::Scheme;

struct FilterFacts {
  const char* name;
  Kernel kernel;
};

FilterFacts FactsOf(Filter filter) {
  static constexpr FilterFacts kInEnumOrder[] = {
      {"nearest", Kernel::kNearest},   {"nearest_exact", Kernel::kNearest},
      {"linear", Kernel::kLinear},     {"cubic", Kernel::kCubic},
      {"lanczos3", Kernel::kLanczos3}, {"box", Kernel::kBox},
      {"area", Kernel::kArea},         {"hamming", Kernel::kHamming},
  };
  return kInEnumOrder[static_cast<int>(filter)];
}

template <typename T>
bool IsAnyOf(T value, std::initializer_list<T> choices) {
  return std::find(choices.begin(), choices.end(), value) != choices.end();
}

bool IsPillow(std::optional<Library> like) {
  return like == Library::kPillow12 || like == Library::kPillow13;
}

// Chooses how to sample a picture whose resized lengths are already set.
class SamplingChooser {
 public:
  SamplingChooser(const SpatialResize& spatial, bool has_alpha, Request& request)
      : spatial_(spatial),
        has_alpha_(has_alpha),
        request_(request),
        numerics_(request.numerics),
        width_(request.axes[request.picture->width]),
        height_(request.axes[request.picture->height]),
        smooth_by_default_(!spatial.like || IsPillow(spatial.like)),
        filter_(spatial.filter.value_or(smooth_by_default_ ? Filter::kCubic : Filter::kLinear)),
        kernel_(FactsOf(filter_).kernel),
        antialias_(spatial.antialias.value_or(smooth_by_default_)) {}

  Status Choose() {
    if (request_.dtype == DType::kBool && kernel_ != Kernel::kNearest) {
      return InvalidRecipe("spatial.filter: dtype bool takes nearest and nearest_exact only");
    }
    if (kernel_ == Kernel::kArea && spatial_.antialias == false) {
      return InvalidRecipe("spatial.antialias: the area filter always antialiases");
    }
    if (has_alpha_ && !request_.picture->is_interleaved()) {
      return InvalidRecipe("has_alpha: needs the layout hwc or nhwc");
    }
    if (!spatial_.like) return Exactly();
    if (request_.precise) {
      return InvalidRecipe(
          "precise: cannot be used with spatial.like, which rounds as that library does");
    }
    if (IsPillow(spatial_.like)) return LikePillow();
    return spatial_.like == Library::kTorch ? LikeTorch() : LikeOpenCv();
  }

 private:
  static bool Changes(const Axis& axis) { return axis.resized_length != axis.input.size(); }
  bool ChangesSize() const { return Changes(width_) || Changes(height_); }

  int64_t PixelChannels() const {
    return request_.picture->is_interleaved() ? request_.channels() : 1;
  }

  template <typename... Parts>
  Status Refuse(const char* field, const Parts&... what) const {
    const char* library = IsPillow(spatial_.like)            ? "pillow"
                          : spatial_.like == Library::kTorch ? "torch"
                                                             : "opencv";
    return InvalidRecipe(field, ": cannot reproduce ", what..., " like ", library);
  }
  Status RefuseFilter() const { return Refuse("spatial.filter", FactsOf(filter_).name); }
  Status RefuseType() const {
    return Refuse("spatial.like", FactsOf(filter_).name, " on ", DTypeName(request_.dtype));
  }

  Status Exactly() {
    const bool corner_nearest = filter_ == Filter::kNearest && !spatial_.align_corners;
    const CoordinateMode mode = spatial_.align_corners ? CoordinateMode::kAlignCorners
                                : corner_nearest       ? CoordinateMode::kAsymmetric
                                                       : CoordinateMode::kHalfPixel;
    for (Axis* axis : {&width_, &height_}) {
      if (!Changes(*axis)) continue;
      const int64_t n = axis->input.size();
      const int64_t m = axis->resized_length;
      const bool stretched = kernel_ == Kernel::kArea || (antialias_ && m < n);
      axis->sampling = ExactSampling{
          .position = PositionLine(mode, n, m, {m, n}),
          .compression = stretched ? Fraction{m, n} : Fraction{1},
          .kernel = kernel_,
          .nearest_mode = corner_nearest ? NearestMode::kFloor : NearestMode::kRoundPreferCeil,
          .cubic_a = -0.5,
          .exclude_outside = true,
      };
    }
    numerics_.premultiply = has_alpha_ && kernel_ != Kernel::kNearest && ChangesSize();
    return {};
  }

  void Sample(Axis& axis, LibrarySampling sampling) {
    sampling.kernel = kernel_;
    sampling.vertical = &axis == &height_;
    sampling.keeps_zero_taps = IsFloat(request_.dtype);
    axis.sampling = sampling;
  }

  void SampleChangedAxes(const LibrarySampling& sampling) {
    for (Axis* axis : {&width_, &height_}) {
      if (Changes(*axis)) Sample(*axis, sampling);
    }
  }

  void SampleBothAxes(const LibrarySampling& sampling) {
    for (Axis* axis : {&width_, &height_}) Sample(*axis, sampling);
  }

  // For a library that also filters an axis whose length stays. That only spreads NaN.
  void Interpolate(const LibrarySampling& sampling) {
    IsFloat(request_.dtype) ? SampleBothAxes(sampling) : SampleChangedAxes(sampling);
  }

  bool PillowStartsVertically() const {
    const int64_t rows_lost = height_.input.size() - height_.resized_length;
    const int64_t columns_lost = width_.input.size() - width_.resized_length;
    if (rows_lost <= 0) return false;
    return spatial_.like == Library::kPillow12 ? height_.input.size() > 100 * width_.input.size()
                                               : rows_lost > 2 * columns_lost;
  }

  Status LikePillow() {
    const DType dtype = request_.dtype;
    if (spatial_.align_corners) return Refuse("spatial.align_corners", "aligned corners");
    if (kernel_ == Kernel::kNearest) {
      SampleChangedAxes(
          {dtype == DType::kUint16 ? Formula::kPillowNearest16 : Formula::kPillowNearest});
      return {};
    }
    if (kernel_ == Kernel::kArea) return RefuseFilter();
    if (!antialias_) return Refuse("spatial.antialias", "a filter without antialiasing");
    if (!IsAnyOf(dtype, {DType::kUint8, DType::kUint16, DType::kFloat32})) return RefuseType();
    const bool is_bytes = dtype == DType::kUint8;
    const bool has_alpha = has_alpha_ || (is_bytes && request_.channels() == 4);
    if (has_alpha && !is_bytes) return Refuse("spatial.like", "alpha in ", DTypeName(dtype));
    if (has_alpha && !request_.picture->is_interleaved()) {
      return Refuse("spatial.input_layout", "RGBA with channels first");
    }
    SampleChangedAxes({Formula::kPillowFilter});
    numerics_ = {
        .scheme = is_bytes ? Scheme::kPillowFixed : Scheme::kPillowReal,
        .horizontal_first = !PillowStartsVertically(),
        .premultiply = has_alpha && ChangesSize(),
        .store = {.half_up = dtype == DType::kUint16},
    };
    return {};
  }

  Status LikeTorch() {
    const DType dtype = request_.dtype;
    const bool interpolates = IsAnyOf(kernel_, {Kernel::kLinear, Kernel::kCubic});
    if (spatial_.align_corners && (!interpolates || antialias_)) {
      return Refuse("spatial.align_corners", "aligned corners with ",
                    interpolates ? "antialiasing" : FactsOf(filter_).name);
    }
    const bool small_kernel =
        width_.resized_length + height_.resized_length <= 128 || PixelChannels() >= 4;
    if (kernel_ == Kernel::kNearest) {
      SampleChangedAxes({
          .formula =
              filter_ == Filter::kNearest ? Formula::kTorchNearest : Formula::kTorchNearestExact,
          .in_float32 = dtype != DType::kFloat64,
          .small_kernel = small_kernel,
      });
      return {};
    }
    if (IsAnyOf(kernel_, {Kernel::kBox, Kernel::kHamming})) return RefuseFilter();
    if (kernel_ == Kernel::kLanczos3 && !antialias_) {
      return Refuse("spatial.antialias", "lanczos3 without antialiasing");
    }
    const bool is_bytes = dtype == DType::kUint8 && kernel_ != Kernel::kArea;
    if (!is_bytes && !IsFloat(dtype)) return RefuseType();
    const LibrarySampling sampling{
        .formula = kernel_ == Kernel::kArea ? Formula::kTorchArea
                   : antialias_             ? Formula::kTorchAntialias
                                            : Formula::kTorchInterpolate,
        .in_float32 = !is_bytes && dtype != DType::kFloat64,
        .small_kernel = small_kernel,
        .align_corners = spatial_.align_corners,
    };
    interpolates && !antialias_ ? Interpolate(sampling) : SampleChangedAxes(sampling);
    if (is_bytes) numerics_ = {.scheme = Scheme::kTorchFixed, .horizontal_first = true};
    return {};
  }

  Status LikeOpenCv() {
    if (spatial_.align_corners) return Refuse("spatial.align_corners", "aligned corners");
    if (kernel_ == Kernel::kNearest) {
      SampleChangedAxes({filter_ == Filter::kNearest          ? Formula::kOpenCvNearest
                         : spatial_.like == Library::kOpenCv4 ? Formula::kOpenCv4NearestExact
                                                              : Formula::kPillowNearest});
      return {};
    }
    if (!IsAnyOf(kernel_, {Kernel::kLinear, Kernel::kCubic, Kernel::kArea})) return RefuseFilter();
    if (antialias_ && kernel_ != Kernel::kArea) {
      return Refuse("spatial.antialias", "antialiased ", FactsOf(filter_).name);
    }
    if (!IsAnyOf(request_.dtype, {DType::kUint8, DType::kUint16, DType::kInt16, DType::kFloat32,
                                  DType::kFloat64})) {
      return RefuseType();
    }
    if (!ChangesSize()) return {};
    if (kernel_ == Kernel::kCubic) {
      Interpolate({Formula::kOpenCvInterpolate});
    } else {
      LikeOpenCvLinearOrArea();
    }
    return {};
  }

  // The factor by which OpenCV finds that the axis shrinks, if it is whole; else 0.
  static int64_t WholeFactor(const Axis& axis) {
    const double factor =
        1 / (static_cast<double>(axis.resized_length) / static_cast<double>(axis.input.size()));
    return std::abs(factor - std::nearbyint(factor)) < DBL_EPSILON ? std::llround(factor) : 0;
  }

  void LikeOpenCvLinearOrArea() {
    const DType dtype = request_.dtype;
    const bool grows = width_.resized_length > width_.input.size() ||
                       height_.resized_length > height_.input.size();
    const int64_t block = WholeFactor(width_) * WholeFactor(height_);
    const bool halves = WholeFactor(width_) == 2 && WholeFactor(height_) == 2;
    // Halving has code of its own for these channel counts, which rounds half up.
    const bool halves_up = halves && IsAnyOf<int64_t>(PixelChannels(), {1, 3, 4});
    const bool averages = halves || (kernel_ == Kernel::kArea && !grows);

    numerics_.horizontal_first = true;
    numerics_.scheme = dtype == DType::kFloat64 ? Scheme::kFloat64 : Scheme::kFloat32;
    if (!averages || (halves_up && dtype == DType::kUint8)) {  // Linear halves bytes the same way.
      if (halves) kernel_ = Kernel::kLinear;
      if (dtype == DType::kUint8) numerics_.scheme = Scheme::kOpenCvFixed;
      return SampleBothAxes({Formula::kOpenCvInterpolate});
    }
    kernel_ = Kernel::kArea;
    if (block == 0 || IsFloat(dtype)) return SampleChangedAxes({Formula::kOpenCvArea});

    // Sums of whole samples are exact, in any order, while they fit the significand.
    SampleChangedAxes({Formula::kOpenCvBlockSum});
    const int64_t exact_block = dtype == DType::kUint8 ? 1 << 16 : 1 << 8;
    numerics_ = {.scheme = block <= exact_block ? Scheme::kFloat32 : Scheme::kFloat64,
                 .store = {.scale = 1.0F / static_cast<float>(block), .half_up = halves_up}};
  }

  const SpatialResize& spatial_;
  bool has_alpha_;
  Request& request_;
  Numerics& numerics_;
  Axis& width_;
  Axis& height_;
  bool smooth_by_default_;
  Filter filter_;
  Kernel kernel_;
  bool antialias_;
};

void SetLength(int64_t length, bool align_corners, Axis& axis) {
  const auto n = static_cast<double>(axis.input.size());
  const auto m = static_cast<double>(length);
  axis.SetResizedLength(length);
  axis.scale = n / m;
  if (align_corners && n != m) {
    axis.scale = length == 1 ? 0 : (n - 1) / (m - 1);
    axis.offset = (1 - axis.scale) / 2;
  }
}

}  // namespace

Status ApplySpatialResize(const SpatialResize& spatial, bool has_alpha, Request& request) {
  Axis& width = request.axes[request.picture->width];
  Axis& height = request.axes[request.picture->height];
  const Size picture{width.input.size(), height.input.size()};
  HP_RETURN_IF_ERROR(CheckSize("spatial: the input picture", picture));
  HP_ASSIGN_OR_RETURN(const Size size, ResizedSize(spatial, picture));
  SetLength(size.width, spatial.align_corners, width);
  SetLength(size.height, spatial.align_corners, height);
  return SamplingChooser(spatial, has_alpha, request).Choose();
}

}  // namespace halfpixel::internal
