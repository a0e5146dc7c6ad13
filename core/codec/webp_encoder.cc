// Lossy WebP, by libwebp.
#include <webp/encode.h>
#include <webp/mux.h>

#include <memory>
#include <vector>

#include "core/codec/bytes.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"

namespace halfpixel::codec {
namespace {

// WebP has no grey.
std::vector<uint8_t> GrayAsRgb(const Picture& picture) {
  const int channels = picture.layout.channels;
  std::vector<uint8_t> rgb(picture.width * picture.height * (channels + 2));
  const uint8_t* in = picture.pixels;
  for (uint8_t* out = rgb.data(); out < rgb.data() + rgb.size(); in += channels) {
    for (int c = 0; c < channels + 2; ++c) *out++ = in[c / 3];
  }
  return rgb;
}

StatusOr<std::string> WithProfile(std::string_view file, std::string_view profile) {
  const WebPData image = {Unsigned(file), file.size()};
  const WebPData chunk = {Unsigned(profile), profile.size()};
  const std::unique_ptr<WebPMux, decltype(&WebPMuxDelete)> mux(WebPMuxCreate(&image, 0),
                                                               WebPMuxDelete);
  WebPData assembled = {};
  const std::unique_ptr<WebPData, decltype(&WebPDataClear)> owner(&assembled, WebPDataClear);
  if (mux == nullptr || WebPMuxSetChunk(mux.get(), "ICCP", &chunk, 0) != WEBP_MUX_OK ||
      WebPMuxAssemble(mux.get(), &assembled) != WEBP_MUX_OK) {
    return Internal("output: cannot attach the ICC profile to the WebP");
  }
  return std::string(View(assembled.bytes, assembled.size));
}

StatusOr<std::string> EncodeWebp(const Picture& picture) {
  const bool is_gray = picture.layout.model == Model::kGray;
  const std::vector<uint8_t> rgb = is_gray ? GrayAsRgb(picture) : std::vector<uint8_t>();
  const bool has_alpha = picture.layout.has_alpha;
  const auto width = static_cast<int>(picture.width);
  const auto encode = has_alpha ? WebPEncodeRGBA : WebPEncodeRGB;
  uint8_t* bytes = nullptr;
  const size_t size =
      encode(is_gray ? rgb.data() : picture.pixels, width, static_cast<int>(picture.height),
             width * (has_alpha ? 4 : 3), static_cast<float>(picture.quality), &bytes);
  const std::unique_ptr<uint8_t, decltype(&WebPFree)> owner(bytes, WebPFree);
  if (size == 0) {
    // libwebp fails only for lack of memory, or when a very large picture overflows a partition.
    return LimitExceeded("output: ", picture.width, "x", picture.height, " at quality ",
                         picture.quality, " is more than the WebP encoder can hold");
  }
  if (picture.icc_profile.empty()) return std::string(View(bytes, size));
  return WithProfile(View(bytes, size), picture.icc_profile);
}

}  // namespace

extern constinit const Encoder kWebpEncoder = {
    .encode = EncodeWebp,
    .is_lossy = true,
    .holds_gray = false,
    .max_side = 16'383,
    .working_bytes_per_pixel = 32,  // RGB and YUV copies, and every token of the picture.
    .working_bytes_per_alpha = 32,  // The lossless coder.
};

}  // namespace halfpixel::codec
