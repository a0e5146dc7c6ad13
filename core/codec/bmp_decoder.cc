// BMP, which has no library of its own.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <string>

#include "core/codec/bmp_runs.h"
#include "core/codec/bytes.h"
#include "core/codec/decoder.h"
#include "core/codec/errors.h"
#include "core/codec/icc_profile.h"

namespace halfpixel::codec {
namespace {

enum Compression : uint32_t { kNone = 0, kRle8 = 1, kRle4 = 2, kMasks = 3, kMasksWithAlpha = 6 };

constexpr uint32_t kFileHeaderBytes = 14;
constexpr uint32_t kCoreHeaderBytes = 12;  // OS/2's, with 16-bit sides and 3-byte colours.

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
      : Decoder(Format::kBmp, file, options) {}

  StatusOr<Header> ReadHeader() override {
    header_bytes_ = Field(14);
    if (file().size() < kFileHeaderBytes + header_bytes_) return TruncatedHeader(Format::kBmp);
    const bool is_core = header_bytes_ == kCoreHeaderBytes;
    const auto width = static_cast<int32_t>(is_core ? Field(18, 2) : Field(18));
    height_ = static_cast<int32_t>(is_core ? Field(20, 2) : Field(22));
    bits_ = Field(is_core ? 24 : 28, 2);
    compression_ = is_core ? kNone : Field(30);
    Header header;
    HP_RETURN_IF_ERROR(SetSides(width, std::abs(height_), header));
    HP_RETURN_IF_ERROR(CheckEncoding());
    row_bytes_ = (header.width * bits_ + 31) / 32 * 4;
    HP_RETURN_IF_ERROR(FindPixels(header));
    DescribePixels(header);
    if (IsRunLength()) header.band_rows = header.height;
    header.working_bytes = row_bytes_;
    return header;
  }

  IccProfile FindProfile() const override {
    if (header_bytes_ != 124 || !HasAt(file(), 70, "DEBM")) return {};
    return LocateProfile(file(),
                         {{Slice(file(), size_t{kFileHeaderBytes} + Field(126), Field(130))}});
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    if (IsRunLength()) return ReadRuns(header, sink);
    std::string padded;
    for (int64_t first = 0; first < header.height; first += kBandRows) {
      const int64_t end = std::min(first + kBandRows, header.height);
      uint8_t* out = sink.Reserve(end - first);
      for (int64_t y = first; y < end; ++y, out += header.width * header.layout.bytes()) {
        std::string_view row =
            Slice(pixels_, (height_ < 0 ? y : height_ - 1 - y) * row_bytes_, row_bytes_);
        if (std::ssize(row) < row_bytes_) {
          padded.assign(row).resize(row_bytes_);
          row = padded;
        }
        Unpack(header, row, out);
      }
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return {};
  }

 private:
  uint32_t Field(size_t offset, size_t size = 4) const {
    return ReadUint(file(), offset, size, Endian::kLittle);
  }
  bool IsMasked() const { return bits_ == 16 || bits_ == 32; }
  bool IsRunLength() const { return compression_ == kRle8 || compression_ == kRle4; }

  Status CheckEncoding() const {
    const bool has_masks = compression_ == kMasks || compression_ == kMasksWithAlpha;
    const bool is_plain = bits_ == 24 || (std::has_single_bit(bits_) && bits_ <= 32);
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
    if (offset >= file().size()) return TruncatedHeader(Format::kBmp);
    pixels_ = file().substr(offset);
    // Some writers leave out the last row's padding.
    const size_t needed = (header.height - 1) * row_bytes_ + (header.width * bits_ + 7) / 8;
    return IsRunLength() || pixels_.size() >= needed ? Status() : DamagedPixels(kTruncated);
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

  void Unpack(const Header& header, std::string_view row, uint8_t* out) const {
    if (IsMasked()) {
      for (int64_t x = 0; x < header.width; ++x) {
        const uint32_t pixel = ReadUint(row, x * bits_ / 8, bits_ / 8, Endian::kLittle);
        for (int c = 0; c < header.layout.channels; ++c) *out++ = Unmask(pixel, masks_[c]);
      }
    } else if (bits_ >= 8) {
      std::memcpy(out, row.data(), header.width * bits_ / 8);
    } else {
      const int gain = header.is_bilevel ? 255 : 1;
      for (int64_t x = 0; x < header.width; ++x) {
        const int64_t bit = x * bits_;
        out[x] = (Unsigned(row)[bit / 8] >> (8 - bits_ - bit % 8) & ((1 << bits_) - 1)) * gain;
      }
    }
  }

  Status ReadRuns(const Header& header, RowSink& sink) {
    uint8_t* picture = sink.Reserve(header.height);
    std::memset(picture, 0, header.width * header.height);
    const bool is_top_down = height_ < 0;
    const BmpIndices out = {picture + (is_top_down ? 0 : (header.height - 1) * header.width),
                            is_top_down ? header.width : -header.width, header.width,
                            header.height};
    HP_ASSIGN_OR_RETURN(const BmpRuns runs,
                        ReadBmpRuns(pixels_, static_cast<int>(bits_), out, sink));
    if (runs == BmpRuns::kTruncated) HP_RETURN_IF_ERROR(DamagedPixels(kTruncated));
    if (runs == BmpRuns::kOverlong)
      HP_RETURN_IF_ERROR(DamagedPixels("a run is longer than its row"));
    if (runs == BmpRuns::kEndMarkedEarly) Warn("image: the BMP leaves its last rows blank");
    return sink.Commit();
  }

  uint32_t header_bytes_ = 0;
  int64_t height_ = 0;  // Negative if the top row comes first.
  uint32_t bits_ = 0;
  uint32_t compression_ = kNone;
  int64_t row_bytes_ = 0;
  std::array<uint32_t, 4> masks_ = {};
  std::string_view pixels_;
};

// "BM" alone starts too many texts, so the size of the header must be a known one too.
bool IsBmp(std::string_view head) {
  constexpr std::array<uint32_t, 7> kHeaderSizes = {12, 40, 52, 56, 64, 108, 124};
  const uint32_t size = ReadUint(head, 14, 4, Endian::kLittle);
  return head.starts_with("BM") && std::count(kHeaderSizes.begin(), kHeaderSizes.end(), size) > 0;
}

constexpr std::string_view kExtensions[] = {"bmp"};

}  // namespace

constinit const Format Format::kBmp = {
    .name = "bmp",
    .display_name = "BMP",
    .extensions = kExtensions,
    .matches = IsBmp,
    .new_decoder = NewDecoder<BmpDecoder>,
};

}  // namespace halfpixel::codec
