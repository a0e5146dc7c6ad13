// BMP. OpenCV decodes palettes, run lengths and 24 bits from a copy with a plain, checked header,
// since it prints to stderr when a file surprises it. It misreads channel masks, so 16 and 32 bits
// are unpacked here.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "server/codec/bytes.h"
#include "server/codec/decoder.h"
#include "server/codec/errors.h"
#include "server/codec/opencv_module.h"

namespace halfpixel::codec {
namespace {

using namespace std::string_view_literals;

enum Compression : uint32_t { kNone = 0, kRle8 = 1, kRle4 = 2, kMasks = 3, kMasksWithAlpha = 6 };

constexpr uint32_t kFileHeaderBytes = 14;
constexpr uint32_t kCoreHeaderBytes = 12;  // OS/2's, with 16-bit sides and 3-byte colours.
constexpr uint32_t kPlainHeaderBytes = 40;
constexpr int64_t kOpenCvMaxBytes = (1 << 30) - 1;
constexpr int64_t kOpenCvMaxSide = 1 << 20;
constexpr std::string_view kEndOfBitmap = "\0\1"sv;

void AppendUint32(std::string& bytes, uint32_t value) {
  for (int shift = 0; shift < 32; shift += 8) bytes += static_cast<char>(value >> shift);
}

// Stretches the masked bits over 0..255, rounding down as Pillow does.
uint8_t Unmask(uint32_t pixel, uint32_t mask) {
  if (mask == 0) return 0;
  const int shift = std::countr_zero(mask);
  const uint32_t value = (pixel & mask) >> shift;
  return mask >> shift == 255 ? value : uint64_t{value} * 255 / (mask >> shift);
}

// BMP has no grey of its own: writers use a palette from black to white.
bool IsGrayRamp(const Palette& palette, uint32_t bits) {
  if ((bits != 1 && bits != 8) || palette.size() != size_t{1} << bits) return false;
  for (size_t i = 0; i < palette.size(); ++i) {
    const auto level = static_cast<uint8_t>(bits == 1 ? 255 * i : i);
    if (palette[i] != Palette::value_type{level, level, level, 255}) return false;
  }
  return true;
}

class BmpDecoder final : public Decoder {
 public:
  BmpDecoder(std::string_view file, const DecodeOptions& options)
      : file_(file), options_(options) {}

  StatusOr<Header> ReadHeader() override {
    header_bytes_ = Field(14);
    if (file_.size() < kFileHeaderBytes + header_bytes_) return TruncatedHeader(Format::kBmp);
    const bool is_core = header_bytes_ == kCoreHeaderBytes;
    const auto width = static_cast<int32_t>(is_core ? Field(18, 2) : Field(18));
    height_ = static_cast<int32_t>(is_core ? Field(20, 2) : Field(22));
    bits_ = Field(is_core ? 24 : 28, 2);
    compression_ = is_core ? kNone : Field(30);
    Header header;
    HP_RETURN_IF_ERROR(SetSides(Format::kBmp, width, std::abs(height_), options_.limits, header));
    HP_RETURN_IF_ERROR(CheckEncoding());
    row_bytes_ = (header.width * bits_ + 31) / 32 * 4;
    HP_RETURN_IF_ERROR(FindPixels(header));
    DescribePixels(header);
    if (header_bytes_ == 124 && HasAt(file_, 70, "DEBM")) {
      header.icc_profile = Slice(file_, size_t{kFileHeaderBytes} + Field(126), Field(130));
    }
    if (!IsMasked()) HP_RETURN_IF_ERROR(BudgetForOpenCv(header));
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    return IsMasked() ? ReadMasked(header, sink) : ReadWithOpenCv(header, sink);
  }

 private:
  uint32_t Field(size_t offset, size_t size = 4) const {
    return ReadUint(file_, offset, size, Endian::kLittle);
  }
  bool IsMasked() const { return bits_ == 16 || bits_ == 32; }
  bool IsRunLength() const { return compression_ == kRle8 || compression_ == kRle4; }

  Status CheckEncoding() const {
    const bool has_masks = compression_ == kMasks || compression_ == kMasksWithAlpha;
    const bool is_plain = bits_ == 1 || bits_ == 4 || bits_ == 8 || bits_ == 24 || IsMasked();
    if ((compression_ == kNone && is_plain) || (has_masks && IsMasked()) ||
        (compression_ == kRle8 && bits_ == 8) || (compression_ == kRle4 && bits_ == 4)) {
      return {};
    }
    return Unsupported("BMP with ", bits_, " bits a pixel and compression ", compression_,
                       " is not supported");
  }

  Status FindPixels(const Header& header) {
    const size_t offset = Field(10);
    if (offset < kFileHeaderBytes + header_bytes_) {
      return Damaged(Format::kBmp, "its pixels start inside its header");
    }
    if (offset >= file_.size()) return TruncatedHeader(Format::kBmp);
    pixels_ = file_.substr(offset);
    bool is_whole = false;
    if (IsRunLength()) {
      const size_t declared = Field(34);
      is_whole = declared != 0 ? pixels_.size() >= declared : pixels_.ends_with(kEndOfBitmap);
    } else {
      // Some writers leave out the last row's padding.
      const size_t needed = (header.height - 1) * row_bytes_ + (header.width * bits_ + 7) / 8;
      is_whole = pixels_.size() >= needed;
      pixels_ = pixels_.substr(0, header.height * row_bytes_);
    }
    return is_whole || options_.allow_truncated ? Status() : TruncatedPixels(Format::kBmp);
  }

  void DescribePixels(Header& header) {
    if (IsMasked()) {
      masks_ = ReadMasks();
      header.layout = LayoutOfChannels(masks_[3] != 0 ? 4 : 3, DType::kUint8);
    } else if (bits_ == 24) {
      header.layout = {Model::kBgr, 3};
    } else {
      header.palette = ReadPalette();
      const bool is_gray = IsGrayRamp(header.palette, bits_);
      header.layout = {is_gray ? Model::kGray : Model::kPalette, 1};
      header.is_bilevel = is_gray && bits_ == 1;
    }
  }

  // Red, green, blue, alpha.
  std::array<uint32_t, 4> ReadMasks() const {
    if (compression_ == kNone && bits_ == 16) return {0x7c00, 0x03e0, 0x001f, 0};
    if (compression_ == kNone) return {0xff0000, 0x00ff00, 0x0000ff, 0};
    const bool has_alpha_mask = header_bytes_ >= 56 || compression_ == kMasksWithAlpha;
    return {Field(54), Field(58), Field(62), has_alpha_mask ? Field(66) : 0};
  }

  Palette ReadPalette() const {
    const bool is_core = header_bytes_ == kCoreHeaderBytes;
    const uint32_t declared = is_core ? 0 : Field(46);
    Palette palette(std::min(declared == 0 ? 256 : declared, 1U << bits_));
    for (size_t i = 0; i < palette.size(); ++i) {
      const uint32_t rgb = Field(kFileHeaderBytes + header_bytes_ + i * (is_core ? 3 : 4), 3);
      palette[i] = {static_cast<uint8_t>(rgb >> 16), static_cast<uint8_t>(rgb >> 8),
                    static_cast<uint8_t>(rgb), 255};
    }
    return palette;
  }

  // Enough that OpenCV never meets the end of the copy. Run lengths get end marks: one for each
  // row, after those that a cut literal run swallows.
  int64_t PaddedPixelBytes(const Header& header) const {
    if (!IsRunLength()) return header.height * row_bytes_;
    return static_cast<int64_t>(pixels_.size()) + 2 * (header.height + 256);
  }

  Status BudgetForOpenCv(Header& header) const {
    header.band_rows = header.height;
    header.working_bytes = PaddedPixelBytes(header) + 8 * header.width;
    const int64_t decoded_bytes = header.width * header.height * header.layout.bytes();
    if (std::max(header.working_bytes, decoded_bytes) > kOpenCvMaxBytes ||
        std::max(header.width, header.height) > kOpenCvMaxSide) {
      return LimitExceeded("image: a BMP of ", header.width, "x", header.height,
                           " is over the limit of 1 GiB and ", kOpenCvMaxSide, " pixels a side");
    }
    return {};
  }

  // Its palette maps each index to that grey level, so that OpenCV's grey is the indices.
  std::string PlainCopy(const Header& header) const {
    const uint32_t colors = bits_ <= 8 ? 1U << bits_ : 0;
    const uint32_t offset = kFileHeaderBytes + kPlainHeaderBytes + 4 * colors;
    const size_t size = offset + PaddedPixelBytes(header);
    std::string copy = "BM";
    copy.reserve(size + kEndOfBitmap.size());
    for (const uint32_t field :
         {static_cast<uint32_t>(size), 0U, offset, kPlainHeaderBytes,
          static_cast<uint32_t>(header.width), static_cast<uint32_t>(height_), 1 | bits_ << 16,
          compression_, 0U, 0U, 0U, colors, 0U}) {
      AppendUint32(copy, field);
    }
    for (uint32_t i = 0; i < colors; ++i) {
      AppendUint32(copy, 0x010101 * (header.is_bilevel ? 255 * i : i));
    }
    copy += IsRunLength() ? pixels_.substr(0, pixels_.size() / 2 * 2) : pixels_;
    while (IsRunLength() && copy.size() < size) copy += kEndOfBitmap;
    copy.resize(size);
    return copy;
  }

  Status ReadWithOpenCv(const Header& header, RowSink& sink) const {
    HP_ASSIGN_OR_RETURN(const OpenCvModule* opencv, LoadOpenCv());
    uint8_t* picture = sink.Reserve(header.height);
    if (IsRunLength()) std::memset(picture, 0, header.width * header.height);
    const OpenCvShape shape = {static_cast<int>(header.height), static_cast<int>(header.width),
                               header.layout.channels};
    if (!opencv->decode(PlainCopy(header), shape, picture)) {
      return Damaged(Format::kBmp, "its pixel data is invalid");
    }
    return sink.Commit();
  }

  Status ReadMasked(const Header& header, RowSink& sink) const {
    const size_t pixel_bytes = bits_ / 8;
    for (int64_t first = 0; first < header.height; first += kBandRows) {
      const int64_t end = std::min(first + kBandRows, header.height);
      uint8_t* out = sink.Reserve(end - first);
      for (int64_t y = first; y < end; ++y) {
        const std::string_view row =
            Slice(pixels_, (height_ < 0 ? y : height_ - 1 - y) * row_bytes_);
        for (int64_t x = 0; x < header.width; ++x) {
          const uint32_t pixel = ReadUint(row, x * pixel_bytes, pixel_bytes, Endian::kLittle);
          for (int c = 0; c < header.layout.channels; ++c) *out++ = Unmask(pixel, masks_[c]);
        }
      }
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return {};
  }

  std::string_view file_;
  const DecodeOptions& options_;
  uint32_t header_bytes_ = 0;
  int64_t height_ = 0;  // Negative if the top row comes first.
  uint32_t bits_ = 0;
  uint32_t compression_ = kNone;
  int64_t row_bytes_ = 0;
  std::array<uint32_t, 4> masks_ = {};
  std::string_view pixels_;
};

}  // namespace

std::unique_ptr<Decoder> NewBmpDecoder(std::string_view file, const DecodeOptions& options) {
  return std::make_unique<BmpDecoder>(file, options);
}

}  // namespace halfpixel::codec
