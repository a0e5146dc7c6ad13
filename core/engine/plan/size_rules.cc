// Our own rules are exact. Those named after a library repeat its float64 operations in order,
// since its rounding errors decide the size too.
#include "core/engine/plan/size_rules.h"

#include <algorithm>
#include <cmath>

#include "core/base/errors.h"
#include "core/engine/plan/axis.h"

namespace halfpixel::internal {
namespace {

double Real(int64_t value) { return static_cast<double>(value); }
int64_t Trunc(double value) { return static_cast<int64_t>(value); }
int64_t Rint(double value) { return Trunc(std::nearbyint(value)); }

// a * b / c, rounded half up.
int64_t ScaleHalfUp(int64_t a, int64_t b, int64_t c) {
  return static_cast<int64_t>((Int128{a} * b * 2 + c) / (Int128{c} * 2));
}

class RuleApplier {
 public:
  explicit RuleApplier(Size picture)
      : width_(picture.width),
        height_(picture.height),
        short_(std::min(width_, height_)),
        long_(std::max(width_, height_)) {}

  StatusOr<Size> operator()(const size_rule::Exact& rule) const {
    HP_RETURN_IF_ERROR(CheckSize("spatial.size", rule.size));
    return rule.size;
  }

  StatusOr<Size> operator()(const size_rule::Fit& rule) const {
    HP_RETURN_IF_ERROR(CheckSize("spatial.fit", rule.size));
    const Size box = rule.size;
    if (box.width * height_ <= box.height * width_) {
      return Size{box.width, ScaleHalfUp(height_, box.width, width_)};
    }
    return Size{ScaleHalfUp(width_, box.height, height_), box.height};
  }

  StatusOr<Size> operator()(const size_rule::ShortSide& rule) const {
    HP_RETURN_IF_ERROR(CheckLength("spatial.short_side", rule.length));
    return Oriented(rule.length, ScaleHalfUp(long_, rule.length, short_));
  }

  StatusOr<Size> operator()(const size_rule::Torchvision& rule) const {
    HP_RETURN_IF_ERROR(CheckLength("spatial.torchvision", rule.short_side));
    return Oriented(rule.short_side, Trunc(Real(rule.short_side * long_) / Real(short_)));
  }

  StatusOr<Size> operator()(const size_rule::Detr& rule) const {
    HP_RETURN_IF_ERROR(CheckLength("spatial.detr.short_side", rule.short_side));
    HP_RETURN_IF_ERROR(CheckLength("spatial.detr.max_long_side", rule.max_long_side));
    double side = Real(rule.short_side);
    if (Real(long_) / Real(short_) * side > Real(rule.max_long_side)) {
      side = Real(rule.max_long_side) * Real(short_) / Real(long_);
    }
    if (Rint(side) == short_) return Size{width_, height_};
    return Oriented(Rint(side), Trunc(side * Real(long_) / Real(short_)));
  }

  StatusOr<Size> operator()(const size_rule::Qwen& rule) const {
    constexpr int kMaxAspect = 200;
    HP_RETURN_IF_ERROR(CheckLength("spatial.qwen.multiple", rule.multiple));
    if (rule.min_pixels < 1 || rule.max_pixels < rule.min_pixels) {
      return InvalidRecipe("spatial.qwen: min_pixels (", rule.min_pixels,
                           ") must be 1 or more and at most max_pixels (", rule.max_pixels, ")");
    }
    if (long_ > kMaxAspect * short_) {
      return InvalidRecipe("spatial.qwen: the sides of ", width_, "x", height_,
                           " differ by more than the limit of ", kMaxAspect, " times");
    }
    const double unit = Real(rule.multiple);
    const auto multiples = [&](auto count) {
      return Size{Trunc(count(Real(width_)) * unit), Trunc(count(Real(height_)) * unit)};
    };
    const Size nearest = multiples([&](double side) { return std::nearbyint(side / unit); });
    const double area = Real(nearest.width) * Real(nearest.height);
    if (area > Real(rule.max_pixels)) {
      const double excess = std::sqrt(Real(width_ * height_) / Real(rule.max_pixels));
      return multiples(
          [&](double side) { return std::max(1.0, std::floor(side / excess / unit)); });
    }
    if (area < Real(rule.min_pixels)) {
      const double lack = std::sqrt(Real(rule.min_pixels) / Real(width_ * height_));
      return multiples([&](double side) { return std::ceil(side * lack / unit); });
    }
    return nearest;
  }

  StatusOr<Size> operator()(const size_rule::Yolo& rule) const {
    HP_RETURN_IF_ERROR(CheckSize("spatial.yolo", rule.size));
    const double gain =
        std::min(Real(rule.size.height) / Real(height_), Real(rule.size.width) / Real(width_));
    return Size{Rint(Real(width_) * gain), Rint(Real(height_) * gain)};
  }

  StatusOr<Size> operator()(const size_rule::Sam& rule) const {
    HP_RETURN_IF_ERROR(CheckLength("spatial.sam", rule.long_side));
    const double gain = Real(rule.long_side) / Real(long_);
    return Size{Trunc(Real(width_) * gain + 0.5), Trunc(Real(height_) * gain + 0.5)};
  }

  StatusOr<Size> operator()(const size_rule::PaddleDet& rule) const {
    constexpr int64_t kMultiple = 32;
    if ((rule.max_long_side == 0) == (rule.min_short_side == 0)) {
      return InvalidRecipe("spatial.paddle_det: give one of max_long_side and min_short_side");
    }
    const bool caps = rule.max_long_side != 0;
    const int64_t limit = caps ? rule.max_long_side : rule.min_short_side;
    HP_RETURN_IF_ERROR(CheckLength(
        caps ? "spatial.paddle_det.max_long_side" : "spatial.paddle_det.min_short_side", limit));
    const double gain =
        caps ? std::min(1.0, Real(limit) / Real(long_)) : std::max(1.0, Real(limit) / Real(short_));
    const auto side = [&](int64_t length) {
      return std::max(kMultiple, Rint(std::trunc(Real(length) * gain) / kMultiple) * kMultiple);
    };
    return Size{side(width_), side(height_)};
  }

  StatusOr<Size> operator()(const size_rule::Thumbnail& rule) const {
    HP_RETURN_IF_ERROR(CheckSize("spatial.thumbnail", rule.size));
    if (rule.size.width >= width_ && rule.size.height >= height_) return Size{width_, height_};
    const double aspect = Real(width_) / Real(height_);
    const double width = Real(rule.size.width);
    const double height = Real(rule.size.height);
    const auto closer = [](double side, auto error) {
      return Trunc(error(std::ceil(side)) < error(std::floor(side)) ? std::ceil(side)
                                                                    : std::floor(side));
    };
    if (width / height >= aspect) {
      const auto error = [&](double side) { return std::abs(aspect - side / height); };
      return Size{closer(height * aspect, error), rule.size.height};
    }
    const auto error = [&](double side) { return side == 0 ? 0 : std::abs(aspect - width / side); };
    return Size{rule.size.width, closer(width / aspect, error)};
  }

 private:
  Size Oriented(int64_t short_side, int64_t long_side) const {
    return width_ <= height_ ? Size{short_side, long_side} : Size{long_side, short_side};
  }

  int64_t width_;
  int64_t height_;
  int64_t short_;
  int64_t long_;
};

}  // namespace

Status CheckLength(const char* field, int64_t length) {
  if (length < 1) return InvalidRecipe(field, ": ", length, " must be 1 or more");
  if (length > kMaxLength) {
    return LimitExceeded(field, ": ", length, " is over the limit of ", kMaxLength);
  }
  return {};
}

Status CheckSize(const char* field, Size size) {
  if (size.width < 1 || size.height < 1) {
    return InvalidRecipe(field, ": the sides of ", size.width, "x", size.height,
                         " must be 1 or more");
  }
  return CheckLength(field, std::max(size.width, size.height));
}

StatusOr<Size> ResizedSize(const SpatialResize& spatial, Size picture) {
  if (spatial.no_enlarge && std::holds_alternative<size_rule::Exact>(spatial.size)) {
    return InvalidRecipe("spatial.no_enlarge: cannot be used with spatial.size, which is exact");
  }
  HP_ASSIGN_OR_RETURN(Size size, std::visit(RuleApplier(picture), spatial.size));
  if (spatial.no_enlarge && (size.width > picture.width || size.height > picture.height)) {
    return picture;
  }
  size = {std::max<int64_t>(size.width, 1), std::max<int64_t>(size.height, 1)};
  HP_RETURN_IF_ERROR(CheckSize("spatial: the resized side", size));
  return size;
}

}  // namespace halfpixel::internal
