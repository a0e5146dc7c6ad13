#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {
namespace {

// Sets each colour to weigh(colour, alpha), and copies alpha.
template <typename Weigh>
void WeighColors(const std::byte* in, DType type, size_t channels, std::byte* out, size_t pixels,
                 Weigh weigh) {
  const auto run = [&](auto zero) {
    const auto* from = reinterpret_cast<const decltype(zero)*>(in);
    auto* to = reinterpret_cast<decltype(zero)*>(out);
    for (size_t pixel = 0; pixel < pixels; ++pixel, from += channels, to += channels) {
      const auto alpha = from[channels - 1];
      for (size_t channel = 0; channel + 1 < channels; ++channel)
        to[channel] = weigh(from[channel], alpha);
      to[channels - 1] = alpha;
    }
  };
  if (type == DType::kUint8) return run(uint8_t{});
  VisitReal(type, run);
}

}  // namespace

void PremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                    size_t pixels) {
  WeighColors(in, type, channels, out, pixels,
              [](auto color, auto alpha) { return Premultiply(color, alpha); });
}

void UnpremultiplyRow(const std::byte* in, DType type, size_t channels, std::byte* out,
                      size_t pixels) {
  WeighColors(in, type, channels, out, pixels,
              [](auto color, auto alpha) { return Unpremultiply(color, alpha); });
}

}  // namespace halfpixel::internal::scalar
