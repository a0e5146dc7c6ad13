#include "server/codec/opencv_module.h"

#include <exception>
#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>
#include <vector>

namespace halfpixel::codec {
namespace {

cv::Mat Wrap(OpenCvShape shape, const void* pixels) {
  return {shape.height, shape.width, CV_8UC(shape.channels), const_cast<void*>(pixels)};
}

bool Decode(std::string_view file, OpenCvShape shape, uint8_t* pixels) try {
  const int color = shape.channels == 1 ? cv::IMREAD_GRAYSCALE : cv::IMREAD_COLOR;
  cv::Mat picture = Wrap(shape, pixels);
  const cv::Mat decoded = cv::imdecode(Wrap({1, static_cast<int>(file.size()), 1}, file.data()),
                                       color | cv::IMREAD_IGNORE_ORIENTATION, &picture);
  return decoded.data == pixels;  // OpenCV reallocates if it finds another shape.
} catch (const std::exception&) {
  return false;
}

cv::Mat ToBgr(const cv::Mat& picture) {
  const int channels = picture.channels();
  const bool has_alpha = channels % 2 == 0;
  const int step = channels < 3 ? 0 : 1;
  const int from_to[] = {0, 2, step, 1, 2 * step, 0, channels - 1, 3};
  cv::Mat bgr(picture.size(), has_alpha ? CV_8UC4 : CV_8UC3);
  cv::mixChannels(&picture, 1, &bgr, 1, from_to, bgr.channels());
  return bgr;
}

bool EncodeWebp(OpenCvShape shape, const uint8_t* pixels, int quality, std::string& file) try {
  std::vector<uint8_t> bytes;
  const cv::Mat bgr = ToBgr(Wrap(shape, pixels));
  if (!cv::imencode(".webp", bgr, bytes, {cv::IMWRITE_WEBP_QUALITY, quality})) return false;
  file.assign(bytes.begin(), bytes.end());
  return true;
} catch (const std::exception&) {
  return false;
}

}  // namespace

extern "C" __attribute__((visibility("default")))
const OpenCvModule halfpixel_opencv_module_v1 = {Decode, EncodeWebp};

}  // namespace halfpixel::codec
