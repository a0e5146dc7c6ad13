// PNG, by libpng. Gamma and background chunks are ignored, as Pillow and OpenCV ignore them.
#include <algorithm>
#include <bit>
#include <cstring>
#include <string>
#include <utility>

#include "core/codec/bytes.h"
#include "core/codec/decoder.h"
#include "core/codec/errors.h"
#include "core/codec/icc_profile.h"
#include "core/codec/png_chunks.h"
#include "core/codec/png_errors.h"

namespace halfpixel::codec {
namespace {

// What may follow the last row in a sound zlib stream: the end of a block, and a checksum.
constexpr size_t kMaxBytesAfterLastRow = 64;

constexpr std::string_view kBlankChecksum = "none";

// libpng reads a file that is put together here: the chunks that describe the pixels, and then each
// IDAT with as many bytes as it really has. Checksums are verified here and left blank there.
class PngDecoder final : public Decoder {
 public:
  PngDecoder(std::string_view file, const DecodeOptions& options)
      : Decoder(Format::kPng, file, options) {}
  ~PngDecoder() override { png_destroy_read_struct(&png_, &info_, nullptr); }

  StatusOr<Header> ReadHeader() override {
    HP_ASSIGN_OR_RETURN(const PngSurvey survey, SurveyPng(file(), *this));
    FrameHeaders(survey);
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &errors_, PngErrors::OnError, OnWarning);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    if (!RunUnlessJump(errors_.jump, [this] { ReadInfo(); })) {
      return Damaged(Format::kPng, errors_.message);
    }
    Header header;
    HP_RETURN_IF_ERROR(
        SetSides(png_get_image_width(png_, info_), png_get_image_height(png_, info_), header));
    DescribePixels(header);
    if (png_get_interlace_type(png_, info_) != PNG_INTERLACE_NONE) header.band_rows = header.height;
    header.orientation = survey.orientation;
    deflated_profile_ = survey.deflated_profile;
    header.working_bytes = survey.working_bytes + 3 * (header.width + 8) * header.layout.bytes();
    if (survey.fails_checksum) {
      HP_RETURN_IF_ERROR(
          DamagedPixels("the checksum of its header, palette or transparency is wrong"));
    }
    return header;
  }

  IccProfile FindProfile() const override {
    return LocateDeflatedProfile(file(), deflated_profile_);
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    sink_ = &sink;
    int passes = 1;
    if (!RunUnlessJump(errors_.jump, [&] { passes = StartRows(header); })) {
      return Damaged(Format::kPng, errors_.message);
    }
    const int64_t row_bytes = header.width * header.layout.bytes();
    if (png_get_rowbytes(png_, info_) != static_cast<size_t>(row_bytes)) {
      return Damaged(Format::kPng, "its chunks disagree about the channels");
    }
    for (int64_t y = 0; y < header.height; y += header.band_rows) {
      const int64_t rows = std::min(header.band_rows, header.height - y);
      uint8_t* band = sink.Reserve(rows);
      if (options().allow_truncated) std::memset(band, 0, rows * row_bytes);
      const auto read = [&] {
        for (int pass = 0; pass < passes; ++pass) {
          for (int64_t i = 0; i < rows; ++i) png_read_row(png_, band + i * row_bytes, nullptr);
        }
      };
      if (!has_failed_ && !RunUnlessJump(errors_.jump, read)) HP_RETURN_IF_ERROR(JudgeFailure());
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    if (fails_checksum_) HP_RETURN_IF_ERROR(DamagedPixels("the pixels' checksum is wrong"));
    if (has_surplus_) Warn("image: data beyond the PNG's last row is ignored");
    return {};
  }

 private:
  // libpng goes on to inflate the rest of the stream within the call that reads the last row.
  bool IsPastLastRow() const {
    return png_get_current_pass_number(png_) >= PNG_INTERLACE_ADAM7_PASSES ||
           png_get_current_row_number(png_) >= png_get_image_height(png_, info_);
  }

  Status JudgeFailure() {
    has_failed_ = true;
    if (!stop_.ok()) return stop_;
    if (!IsPastLastRow()) return DamagedPixels(is_exhausted_ ? kTruncated : errors_.message);
    if (is_exhausted_) {
      Warn("image: the PNG's data ends after its last row, without a checksum");
    } else {
      has_surplus_ = true;
    }
    return {};
  }

  void FrameStart(const char* type, size_t size) {
    AppendUint(framing_, size, 4, Endian::kBig);
    framing_ += type;
  }

  void FrameHeaders(const PngSurvey& survey) {
    const auto add = [&](const char* type, std::string_view payload) {
      if (payload.empty()) return;
      FrameStart(type, payload.size());
      framing_.append(payload).append(kBlankChecksum);
    };
    const bool is_palette = ReadUint(survey.header, 9, 1, Endian::kBig) == PNG_COLOR_TYPE_PALETTE;
    const size_t colors = std::min<size_t>(survey.palette.size() / 3, PNG_MAX_PALETTE_LENGTH);
    framing_ = file().substr(0, 8);
    add("IHDR", survey.header.substr(0, 13));
    if (is_palette) add("PLTE", survey.palette.substr(0, 3 * colors));
    add("tRNS", survey.transparency.substr(0, is_palette ? colors : 6));
    FrameStart("IDAT", 0);
    unread_chunks_ = survey.pixels;
  }

  // Returns false if no pixel data is left.
  StatusOr<bool> FrameNextPixels() {
    framing_.clear();
    framing_read_ = 0;
    if (std::exchange(is_checksum_next_, !is_checksum_next_)) {
      framing_ = kBlankChecksum;
      return true;
    }
    std::optional<PngChunk> chunk = NextPngChunk(unread_chunks_);
    while (chunk && chunk->type != "IDAT") chunk = NextPngChunk(unread_chunks_);
    if (!chunk) return false;
    if (chunk->FailsChecksum()) HP_RETURN_IF_ERROR(DamagedPixels("the pixels' checksum is wrong"));
    FrameStart("IDAT", chunk->payload.size());
    payload_ = chunk->payload;
    return true;
  }

  // No read of libpng's spans framing and payload.
  StatusOr<bool> Serve(char* out, size_t size) {
    if (framing_read_ == framing_.size() && payload_.empty()) {
      HP_ASSIGN_OR_RETURN(const bool found, FrameNextPixels());
      is_exhausted_ = !found;
      if (is_exhausted_) return false;
    }
    if (sink_) HP_RETURN_IF_ERROR(sink_->KeepGoing());
    if (framing_read_ < framing_.size()) {
      framing_read_ += size;
      return framing_.copy(out, size, framing_read_ - size) == size;
    }
    if (IsPastLastRow()) {
      if (bytes_after_last_row_ > kMaxBytesAfterLastRow) return false;
      bytes_after_last_row_ += size;
    }
    const size_t count = payload_.copy(out, size);
    payload_.remove_prefix(count);
    return count == size;
  }

  bool TryServe(char* out, size_t size) {
    const StatusOr<bool> served = CatchExceptions([&] { return Serve(out, size); });
    if (!served.ok()) stop_ = served.status();
    return served.ok() && *served;
  }

  static void OnRead(png_structp png, png_bytep out, size_t size) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (!self.TryServe(reinterpret_cast<char*>(out), size))
      png_error(png, "its chunks are invalid");
  }

  // Among the pixels, libpng only warns of what it finds beyond the last row.
  static void OnWarning(png_structp png, const char* text) {
    auto* self = static_cast<PngDecoder*>(png_get_io_ptr(png));
    if (self == nullptr || std::strstr(text, "IDAT") == nullptr) return;
    const bool is_checksum = std::strstr(text, "data check") || std::strstr(text, "ADLER32");
    (is_checksum ? self->fails_checksum_ : self->has_surplus_) = true;
  }

  void ReadInfo() {
    png_set_read_fn(png_, this, OnRead);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours apply instead.
    png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_QUIET_USE);
    png_set_option(png_, PNG_MAXIMUM_INFLATE_WINDOW, PNG_OPTION_ON);  // Some writers understate it.
#ifdef PNG_IGNORE_ADLER32
    // A wrong checksum would cost the last row.
    if (options().allow_truncated) png_set_option(png_, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
#endif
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

  // Returns the number of passes.
  int StartRows(const Header& header) {
    if (header.layout.model == Model::kPalette) {
      png_set_packing(png_);
    } else {
      png_set_expand(png_);  // To 8 bits, and a transparent colour to alpha.
    }
    if (std::endian::native == std::endian::little) png_set_swap(png_);
    // All of a read is inflated, up to a thousandfold, so a small picture gets small reads.
    png_set_compression_buffer_size(
        png_, std::clamp<int64_t>(header.width * header.height / 16, 256, 8192));
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    return passes;
  }

  PngErrors errors_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
  std::string_view deflated_profile_;
  RowSink* sink_ = nullptr;  // Null while the header is read.
  Status stop_;              // Why a read was refused.

  // What libpng reads next, in this order.
  std::string framing_;
  size_t framing_read_ = 0;
  std::string_view payload_;
  bool is_checksum_next_ = true;
  std::string_view unread_chunks_;

  size_t bytes_after_last_row_ = 0;
  bool is_exhausted_ = false;
  bool has_failed_ = false;
  bool has_surplus_ = false;
  bool fails_checksum_ = false;
};

bool IsPng(std::string_view head) { return head.starts_with("\x89PNG"); }

constexpr std::string_view kExtensions[] = {"png"};

}  // namespace

extern const Encoder kPngEncoder;

constinit const Format Format::kPng = {
    .name = "png",
    .display_name = "PNG",
    .extensions = kExtensions,
    .matches = IsPng,
    .new_decoder = NewDecoder<PngDecoder>,
    .encoder = &kPngEncoder,
};

}  // namespace halfpixel::codec
