// PNG, by libpng. Gamma and background chunks are ignored, as Pillow and OpenCV ignore them.
#include <algorithm>
#include <bit>
#include <cstring>

#include "server/codec/bytes.h"
#include "server/codec/decoder.h"
#include "server/codec/errors.h"
#include "server/codec/orientation.h"
#include "server/codec/png_errors.h"

namespace halfpixel::codec {
namespace {

struct Chunks {
  std::string_view exif;
  bool has_end = false;
};

// eXIf may follow the pixels, where libpng finds it only after decoding them.
Chunks SurveyChunks(std::string_view file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFramingBytes = 12;  // Length, type and checksum.
  Chunks chunks;
  std::string_view rest = Slice(file, kSignatureBytes);
  while (rest.size() >= kFramingBytes && !chunks.has_end) {
    const size_t size = ReadUint(rest, 0, 4, Endian::kBig);
    if (HasAt(rest, 4, "eXIf")) chunks.exif = Slice(rest, 8, size);
    chunks.has_end = HasAt(rest, 4, "IEND");
    rest = Slice(rest, kFramingBytes + size);
  }
  return chunks;
}

class PngDecoder final : public Decoder {
 public:
  PngDecoder(std::string_view file, const DecodeOptions& options)
      : unread_(file), options_(options), chunks_(SurveyChunks(file)) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  StatusOr<Header> ReadHeader() override {
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &errors_, PngErrors::OnError,
                                  PngErrors::OnWarning);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    if (!RunUnlessJump(errors_.jump, [this] { ReadInfo(); })) {
      return reached_end_of_file_ ? TruncatedHeader(Format::kPng) : LastError();
    }
    Header header;
    HP_RETURN_IF_ERROR(SetSides(Format::kPng, png_get_image_width(png_, info_),
                                png_get_image_height(png_, info_), options_.limits, header));
    DescribePixels(header);
    if (png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE) header.band_rows = header.height;
    header.orientation = ExifOrientation(chunks_.exif);
    header.icc_profile = IccProfile();
    header.working_bytes = 3 * (header.width + 8) * header.layout.bytes();
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    int passes = 1;
    if (!RunUnlessJump(errors_.jump, [&] { passes = StartRows(header.layout); })) {
      return LastError();
    }
    const int64_t row_bytes = header.width * header.layout.bytes();
    if (png_get_rowbytes(png_, info_) != static_cast<size_t>(row_bytes)) {
      return Damaged(Format::kPng, "its chunks disagree about the channels");
    }
    for (int64_t y = 0; y < header.height; y += header.band_rows) {
      const int64_t rows = std::min(header.band_rows, header.height - y);
      uint8_t* band = sink.Reserve(rows);
      if (options_.allow_truncated) std::memset(band, 0, rows * row_bytes);
      for (int pass = 0; pass < passes; ++pass) {
        HP_RETURN_IF_ERROR(ReadUnlessCut([&] {
          for (int64_t i = 0; i < rows; ++i) png_read_row(png_, band + i * row_bytes, nullptr);
        }));
        HP_RETURN_IF_ERROR(sink.KeepGoing());
      }
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return ReadUnlessCut([this] { png_read_end(png_, nullptr); });
  }

 private:
  Status LastError() const { return Damaged(Format::kPng, errors_.message); }

  // Does nothing once a file that may be truncated has ended.
  template <typename Calls>
  Status ReadUnlessCut(const Calls& calls) {
    if (reached_end_of_file_ || RunUnlessJump(errors_.jump, calls)) return {};
    if (!reached_end_of_file_) return LastError();
    return options_.allow_truncated ? Status() : TruncatedPixels(Format::kPng);
  }

  static void OnRead(png_structp png, png_bytep out, size_t size) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (size > self.unread_.size()) {
      self.reached_end_of_file_ = true;
      png_error(png, "end of file");
    }
    std::copy_n(Unsigned(self.unread_), size, out);
    self.unread_.remove_prefix(size);
  }

  void ReadInfo() {
    png_set_read_fn(png_, this, OnRead);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours apply instead.
    png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_ERROR_QUIT);
    // Skips every chunk that is not needed, so that compressed text costs nothing.
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
    png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, Unsigned("iCCP"), 1);
    // libpng loses the read that meets the end of the file, so keep that read short.
    if (options_.allow_truncated && !chunks_.has_end) png_set_compression_buffer_size(png_, 16);
    png_read_info(png_, info_);
  }

  void DescribePixels(Header& header) const {
    const int type = png_get_color_type(png_, info_);
    const int depth = png_get_bit_depth(png_, info_);
    const bool has_transparency = png_get_valid(png_, info_, PNG_INFO_tRNS) != 0;
    if (type == PNG_COLOR_TYPE_PALETTE) {
      header.layout = {Model::kPalette, 1, has_transparency};
      header.palette = ReadPalette();
      return;
    }
    const int channels = png_get_channels(png_, info_) + (has_transparency ? 1 : 0);
    header.layout = LayoutOfChannels(channels, depth == 16 ? DType::kUint16 : DType::kUint8);
    header.is_bilevel = depth == 1;
  }

  Palette ReadPalette() const {
    png_colorp colors = nullptr;
    png_bytep alphas = nullptr;
    int color_count = 0;
    int alpha_count = 0;
    png_get_PLTE(png_, info_, &colors, &color_count);
    png_get_tRNS(png_, info_, &alphas, &alpha_count, nullptr);
    Palette palette(color_count);
    for (int i = 0; i < color_count; ++i) {
      palette[i] = {colors[i].red, colors[i].green, colors[i].blue,
                    i < alpha_count ? alphas[i] : uint8_t{255}};
    }
    return palette;
  }

  std::string IccProfile() const {
    png_charp name = nullptr;
    int compression = 0;
    png_bytep profile = nullptr;
    png_uint_32 size = 0;
    png_get_iCCP(png_, info_, &name, &compression, &profile, &size);
    return std::string(View(profile, size));
  }

  // Returns the number of passes.
  int StartRows(const PixelLayout& layout) {
    if (layout.model == Model::kPalette) {
      png_set_packing(png_);
    } else {
      png_set_expand(png_);  // To 8 bits, and a transparent colour to alpha.
    }
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  std::string_view unread_;
  const DecodeOptions& options_;
  Chunks chunks_;
  PngErrors errors_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  bool reached_end_of_file_ = false;
};

}  // namespace

std::unique_ptr<Decoder> NewPngDecoder(std::string_view file, const DecodeOptions& options) {
  return std::make_unique<PngDecoder>(file, options);
}

}  // namespace halfpixel::codec
