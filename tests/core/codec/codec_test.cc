// The parts of the codec's contract that a client of the server cannot see.
#include "core/codec/codec.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <thread>
#include <vector>

namespace halfpixel::codec {
namespace {

using Bytes = std::vector<uint8_t>;

// Black and white noise in each channel, which compresses worst when lossy; or any bytes.
Bytes Noise(const TensorInfo& tensor, bool saturated = false) {
  std::mt19937 random(1);
  Bytes bytes(*ByteSize(tensor));
  for (uint8_t& byte : bytes) byte = saturated ? random() % 2 * 255 : random();
  return bytes;
}

Bytes Decoded(const std::string& file, const DecodeOptions& options) {
  const StatusOr<ImageInfo> info = Probe(file, options);
  if (!info.ok()) {
    ADD_FAILURE() << info.status().message();
    return {};
  }
  Bytes pixels(*ByteSize(info->tensor));
  EXPECT_EQ(Decode(file, options, pixels.data(), pixels.size()).message(), "");
  return pixels;
}

class CodecTest : public testing::TestWithParam<Format> {
 protected:
  void SetUp() override {
    const StatusOr<std::string> file = Encode(tensor_, Noise(tensor_).data(), {GetParam()});
    ASSERT_TRUE(file.ok()) << file.status().message();
    file_ = *file;
  }

  const TensorInfo tensor_ = {DType::kUint8, {75, 53, 3}};
  std::string file_;
};

TEST_P(CodecTest, ConvertingATensorEqualsConvertingWhileDecoding) {
  const Bytes rgb = Decoded(file_, {});
  for (const Color color : {Color::kKeep, Color::kRgb, Color::kGray}) {
    Bytes converted(*ByteSize(*ConvertedColorInfo(tensor_, {.color = color})));
    ASSERT_TRUE(ConvertColor(tensor_, rgb.data(), {.color = color}, converted.data()).ok());
    EXPECT_EQ(converted, Decoded(file_, {.color = color}));
  }
}

TEST_P(CodecTest, ACheckpointsErrorEndsTheDecode) {
  Bytes pixels(*ByteSize(tensor_));
  int calls = 0;
  const Status status = Decode(file_, {}, pixels.data(), pixels.size(), [&] {
    ++calls;
    return Status(StatusCode::kCancelled, "CANCELLED", "stop");
  });
  EXPECT_EQ(status.code(), StatusCode::kCancelled);
  EXPECT_EQ(calls, 1);
}

TEST_P(CodecTest, ABufferOfTheWrongSizeIsRefused) {
  Bytes pixels(*ByteSize(tensor_) - 1);
  EXPECT_EQ(Decode(file_, {}, pixels.data(), pixels.size()).code(), StatusCode::kInternal);
}

TEST_P(CodecTest, LimitsAreInclusive) {
  EXPECT_TRUE(Probe(file_, {.limits = {.max_pixels = 75 * 53, .max_side = 75}}).ok());
  EXPECT_EQ(Probe(file_, {.limits = {.max_pixels = 75 * 53 - 1}}).status().reason(),
            "LIMIT_EXCEEDED");
  EXPECT_EQ(Probe(file_, {.limits = {.max_side = 74}}).status().reason(), "LIMIT_EXCEEDED");
}

TEST_P(CodecTest, OnlyJpegIsScaled) {
  const StatusOr<ImageInfo> info = Probe(file_, {.jpeg_scale_denominator = 4});
  ASSERT_TRUE(info.ok());
  EXPECT_EQ(info->tensor.shape, (GetParam() == Format::kJpeg ? Shape{19, 14, 3} : tensor_.shape));
}

TEST_P(CodecTest, NoiseStaysWithinTheBoundOfEncodedSize) {
  const EncodeOptions options = {.format = GetParam(), .quality = 100};
  const bool is_lossy = GetParam().encoder->is_lossy;
  for (const Shape& sides : {Shape{1, 1}, {1, 9000}, {9000, 1}, {256, 256}}) {
    for (int channels = 1; channels <= 4; channels += GetParam().encoder->holds_alpha ? 1 : 2) {
      const TensorInfo tensor = {DType::kUint8, {sides[0], sides[1], channels}};
      const StatusOr<std::string> file = Encode(tensor, Noise(tensor, is_lossy).data(), options);
      ASSERT_TRUE(file.ok()) << file.status().message();
      EXPECT_LE(std::ssize(*file), MaxEncodedBytes(tensor, options));
    }
  }
}

TEST_P(CodecTest, ThreadsDoNotShareErrors) {
  const Bytes expected = Decoded(file_, {});
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      Bytes pixels(expected.size());
      for (int i = 0; i < 20; ++i) {
        const Status cut =
            Decode(file_.substr(0, file_.size() / 2), {}, pixels.data(), pixels.size());
        EXPECT_EQ(cut.reason(), "DAMAGED_IMAGE");
        EXPECT_EQ(Decoded(file_, {}), expected);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

std::vector<Format> WrittenFormats() {
  std::vector<Format> formats;
  for (const Format* format : kFormats) {
    if (format->encoder != nullptr) formats.push_back(*format);
  }
  return formats;
}

INSTANTIATE_TEST_SUITE_P(Formats, CodecTest, testing::ValuesIn(WrittenFormats()),
                         [](const auto& test) { return std::string(test.param.name); });

}  // namespace
}  // namespace halfpixel::codec
