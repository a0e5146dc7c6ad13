// Binary PBM, PGM and PPM, by OpenCV. It is given a band at a time, each as a small, whole file.
#include <algorithm>
#include <charconv>
#include <string>

#include "core/codec/bytes.h"
#include "core/codec/decoder.h"
#include "core/codec/errors.h"
#include "core/codec/netpbm.h"
#include "core/codec/opencv_module.h"

namespace halfpixel::codec {
namespace {

constexpr std::string_view kSpace = " \t\n\v\f\r";

// Moves `rest` past a number of the header and the one space after it. 0 if there is none.
int64_t NextNumber(std::string_view& rest) {
  while ((rest = Slice(rest, rest.find_first_not_of(kSpace))).starts_with('#')) {
    rest = Slice(rest, rest.find_first_of("\r\n"));
  }
  const size_t end = rest.find_first_of(kSpace);
  const std::string_view digits = rest.substr(0, end);
  rest = Slice(Slice(rest, end), 1);
  int32_t number = 0;
  return std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end() ? number : 0;
}

class PnmDecoder final : public Decoder {
 public:
  PnmDecoder(std::string_view file, const DecodeOptions& options)
      : Decoder(Format::kPnm, file, options), pixels_(file.substr(2)) {}

  StatusOr<Header> ReadHeader() override {
    Header header;
    header.is_bilevel = file().starts_with("P4");
    const int64_t width = NextNumber(pixels_);
    const int64_t height = NextNumber(pixels_);
    const int64_t white = header.is_bilevel ? 255 : NextNumber(pixels_);
    if (pixels_.empty()) return TruncatedHeader(Format::kPnm);
    HP_RETURN_IF_ERROR(SetSides(width, height, header));
    if (white != 255 && white != 65'535) {
      return Unsupported("Netpbm with a maxval of ", white, " is not supported, only 255 or 65535");
    }
    const StatusOr<const OpenCvModule*> opencv = LoadOpenCv();
    if (!opencv.ok()) {
      return Unsupported("Netpbm needs a build with OpenCV (libopencv-imgcodecs-dev); ",
                         opencv.status().message());
    }
    opencv_ = *opencv;
    header.layout = LayoutOfChannels(file().starts_with("P6") ? 3 : 1,
                                     white == 255 ? DType::kUint8 : DType::kUint16);
    row_bytes_ = header.is_bilevel ? (width + 7) / 8 : width * header.layout.bytes();
    header.working_bytes = 3 * kBandRows * width * header.layout.bytes();
    if (std::ssize(pixels_) < height * row_bytes_) HP_RETURN_IF_ERROR(DamagedPixels(kTruncated));
    if (Slice(pixels_, height * row_bytes_).find_first_not_of(kSpace) != std::string_view::npos) {
      Warn("image: what follows the Netpbm file's first picture is ignored");
    }
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    const auto sample_bytes = static_cast<int>(ElementSize(header.layout.dtype));
    const char* white = header.is_bilevel ? "" : sample_bytes == 1 ? " 255" : " 65535";
    for (int64_t y = 0; y < header.height; y += kBandRows) {
      const int64_t rows = std::min(kBandRows, header.height - y);
      std::string band = Concat(file().substr(0, 2), " ", header.width, " ", rows, white, "\n");
      const size_t size = band.size() + rows * row_bytes_;
      band += Slice(pixels_, y * row_bytes_, rows * row_bytes_);
      band.resize(size);
      const OpenCvShape shape = {static_cast<int>(rows), static_cast<int>(header.width),
                                 header.layout.channels, sample_bytes};
      if (!opencv_->decode(band, shape, sink.Reserve(rows))) {
        return LimitExceeded("image: a width of ", header.width, " is more than OpenCV reads");
      }
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return {};
  }

 private:
  std::string_view pixels_;
  int64_t row_bytes_ = 0;
  const OpenCvModule* opencv_ = nullptr;
};

bool IsPnm(std::string_view head) { return IsNetpbm(head, "456"); }

constexpr std::string_view kExtensions[] = {"pnm", "pbm", "pgm", "ppm"};

}  // namespace

constinit const Format Format::kPnm = {
    .name = "pnm",
    .display_name = "binary Netpbm",
    .extensions = kExtensions,
    .matches = IsPnm,
    .new_decoder = NewDecoder<PnmDecoder>,
};

}  // namespace halfpixel::codec
