// Lossy WebP, by OpenCV. It cannot attach a profile, so libwebp's muxer does.
#include <webp/mux.h>

#include <memory>

#include "server/codec/bytes.h"
#include "server/codec/encoder.h"
#include "server/codec/errors.h"
#include "server/codec/opencv_module.h"

namespace halfpixel::codec {
namespace {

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

}  // namespace

StatusOr<std::string> EncodeWebp(const Picture& picture) {
  HP_ASSIGN_OR_RETURN(const OpenCvModule* opencv, LoadOpenCv());
  const OpenCvShape shape = {static_cast<int>(picture.height), static_cast<int>(picture.width),
                             picture.layout.channels};
  std::string file;
  if (!opencv->encode_webp(shape, picture.pixels, picture.quality, file)) {
    // libwebp fails only for lack of memory, or when a very large picture overflows a partition.
    return LimitExceeded("output: ", picture.width, "x", picture.height, " at quality ",
                         picture.quality, " is more than the WebP encoder can hold");
  }
  if (picture.icc_profile.empty()) return file;
  return WithProfile(file, picture.icc_profile);
}

}  // namespace halfpixel::codec
