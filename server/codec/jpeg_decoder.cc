// JPEG, by libjpeg-turbo with the settings that Pillow and OpenCV use.
#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "server/codec/bytes.h"
#include "server/codec/decoder.h"
#include "server/codec/errors.h"
#include "server/codec/jpeg_errors.h"
#include "server/codec/jpeg_markers.h"
#include "server/codec/jpeg_scan.h"
#include "server/codec/jpeg_window.h"

namespace halfpixel::codec {
namespace {

// Bytes left over after a scan are either a writer's padding or the sign that damage threw the
// entropy decoder out of step. Up to this many count as padding whatever they hold.
constexpr size_t kMaxStrayBytesAfterScan = 32;

// While skipping. A multiple of the height of any usual row of blocks.
constexpr int64_t kRowsBetweenPolls = 384;

bool IsOneRepeatedByte(std::string_view bytes) {
  return bytes.empty() || bytes.find_first_not_of(bytes[0]) == std::string_view::npos;
}

// Whether the last `count` bytes of `read` are padding. A run of one byte is, unless it began well
// inside the scan: then the end of the scan was wiped.
bool IsPadding(std::string_view read, size_t count) {
  const auto last = [&](size_t size) {
    return read.substr(read.size() - std::min(size, read.size()));
  };
  return count <= kMaxStrayBytesAfterScan ||
         (IsOneRepeatedByte(last(count)) &&
          !IsOneRepeatedByte(last(count + kMaxStrayBytesAfterScan)));
}

class JpegDecoder final : public Decoder, private RowSource {
 public:
  JpegDecoder(std::string_view file, const DecodeOptions& options)
      : file_(file), options_(options) {
    errors_.emit_message = OnMessage;
    progress_.progress_monitor = OnProgress;
    info_.err = &errors_;
    info_.client_data = this;
  }
  ~JpegDecoder() override { jpeg_destroy_decompress(&info_); }

  StatusOr<Header> ReadHeader() override {
    const int scale = options_.jpeg_scale_denominator;
    if (scale != 1 && scale != 2 && scale != 4 && scale != 8) {
      return Internal("jpeg_scale_denominator: ", scale, " is not 1, 2, 4 or 8");
    }
    HP_RETURN_IF_ERROR(Run([this] {
      jpeg_create_decompress(&info_);
      jpeg_mem_src(&info_, Unsigned(file_), file_.size());
      jpeg_read_header(&info_, TRUE);
      has_many_scans_ = jpeg_has_multiple_scans(&info_);
    }));
    Header header;
    HP_RETURN_IF_ERROR(
        SetSides(Format::kJpeg, info_.image_width, info_.image_height, options_.limits, header));
    if (has_many_scans_) HP_RETURN_IF_ERROR(SurveyScans());
    HP_ASSIGN_OR_RETURN(header.layout, ChooseLayout());
    info_.scale_denom = scale;
    HP_RETURN_IF_ERROR(Run([this] { jpeg_calc_output_dimensions(&info_); }));
    header.width = info_.output_width;
    header.height = info_.output_height;
    header.gives_rows = !has_many_scans_;
    header.working_bytes = WorkingBytes();
    JpegMetadata metadata = ReadJpegMetadata(file_);
    header.orientation = metadata.orientation;
    header.icc_profile = std::move(metadata.icc_profile);
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    HP_RETURN_IF_ERROR(StartPixels([&sink] { return sink.KeepGoing(); }));
    const int64_t row_bytes = header.width * header.layout.bytes();
    for (int64_t y = 0; y < header.height; y += kBandRows) {
      const int64_t rows = std::min(kBandRows, header.height - y);
      HP_RETURN_IF_ERROR(ReadBand(sink.Reserve(rows), rows, row_bytes));
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return FinishPixels();
  }

  Status LendRows(const RowConsumer& consume, const Checkpoint& checkpoint) override {
    HP_RETURN_IF_ERROR(StartPixels(checkpoint ? checkpoint : [] { return Status(); }));
    spare_row_.resize(size_t{info_.output_width} * info_.output_components);
    HP_RETURN_IF_ERROR(consume(*this));
    // Damage may lie below the last row wanted, and libjpeg skips to the very end without looking.
    if (info_.output_scanline < info_.output_height) {
      HP_RETURN_IF_ERROR(
          Read(info_.output_height - 1, std::as_writable_bytes(std::span(spare_row_))));
    }
    return FinishPixels();
  }

 private:
  Status Start(int64_t begin_column, int64_t end_column) override {
    return Run([&] { first_column_ = CropJpegColumns(info_, begin_column, end_column); });
  }

  Status Read(int64_t y, std::span<std::byte> row) override {
    if (y < info_.output_scanline || y >= info_.output_height) {
      return Internal("image: row ", y, " is out of order");
    }
    while (info_.output_scanline < y) {
      const int64_t stop = (info_.output_scanline / kRowsBetweenPolls + 1) * kRowsBetweenPolls;
      HP_RETURN_IF_ERROR(Run([&] { SkipJpegRows(info_, std::min(y, stop), spare_row_.data()); }));
      if (stop <= y) HP_RETURN_IF_ERROR(checkpoint_());
    }
    const int64_t pixel_bytes = info_.output_components;
    return ReadBand(reinterpret_cast<uint8_t*>(row.data()) + first_column_ * pixel_bytes, 1,
                    info_.output_width * pixel_bytes);
  }

  Status StartPixels(Checkpoint checkpoint) {
    checkpoint_ = std::move(checkpoint);
    if (has_many_scans_) info_.progress = &progress_;
    HP_RETURN_IF_ERROR(Run([this] { jpeg_start_decompress(&info_); }));
    if (!options_.allow_truncated && !EveryComponentHasAScan()) {
      return TruncatedPixels(Format::kJpeg);
    }
    if (!has_many_scans_ && !info_.arith_code && CanReplaceMcuReader())
      scan_.emplace(info_, ReadMcu);
    return {};
  }

  Status FinishPixels() {
    return options_.allow_truncated ? Status() : Run([this] { jpeg_finish_decompress(&info_); });
  }

  bool in_pixels() const { return checkpoint_ != nullptr; }

  template <typename Calls>
  Status Run(const Calls& calls) {
    return RunUnlessJump(errors_.jump, calls) ? Status() : LastError();
  }

  Status LastError() {
    if (!stop_.ok()) return stop_;
    if (reached_end_of_file_) {
      return in_pixels() ? TruncatedPixels(Format::kJpeg) : TruncatedHeader(Format::kJpeg);
    }
    switch (errors_.msg_code) {
      case JERR_OUT_OF_MEMORY:
        return LimitExceeded("image: out of memory");
      case JERR_IMAGE_TOO_BIG:
        return LimitExceeded("image: ", info_.image_width, "x", info_.image_height,
                             " is over JPEG's limit of ", JPEG_MAX_DIMENSION, " pixels a side");
      case JERR_SOF_UNSUPPORTED:
        return Unsupported("lossless and hierarchical JPEG are not supported");
      default:
        return Damaged(Format::kJpeg, errors_.LastMessage());
    }
  }

  Status CheckScanCount(int64_t count) const {
    if (count <= options_.limits.max_jpeg_scans) return {};
    return LimitExceeded("image: the JPEG has ", count, " scans, over the limit of ",
                         options_.limits.max_jpeg_scans);
  }

  Status SurveyScans() {
    const JpegScans scans = CountJpegScans(file_);
    // libjpeg survives a file that ends within a scan, but not within a table between two scans.
    info_.src->bytes_in_buffer -= std::min(info_.src->bytes_in_buffer, scans.cut_segment_bytes);
    return CheckScanCount(scans.count);
  }

  // Lets libjpeg write the wanted channels itself where it gives Pillow's bytes. Its grey of a
  // colour picture is the Y plane, which does not.
  StatusOr<PixelLayout> ChooseLayout() {
    if (info_.out_color_space == JCS_CMYK) return PixelLayout{Model::kCmyk, 4};
    if (info_.out_color_space != JCS_RGB && info_.out_color_space != JCS_GRAYSCALE) {
      return Unsupported("JPEG with ", info_.num_components, " components is not supported");
    }
    if (options_.color == Color::kBgr) {
      info_.out_color_space = JCS_EXT_BGR;
      return PixelLayout{Model::kBgr, 3};
    }
    if (options_.color == Color::kRgb) info_.out_color_space = JCS_RGB;
    return LayoutOfChannels(info_.out_color_space == JCS_RGB ? 3 : 1, DType::kUint8);
  }

  // A few rows of blocks, and with several scans every coefficient of the picture.
  int64_t WorkingBytes() const {
    int64_t bytes = (int64_t{info_.image_width} + 64) * info_.num_components * 64;
    for (int i = 0; has_many_scans_ && i < info_.num_components; ++i) {
      const jpeg_component_info& component = info_.comp_info[i];
      bytes += (int64_t{component.width_in_blocks} + MAX_SAMP_FACTOR) *
               (component.height_in_blocks + MAX_SAMP_FACTOR) * int64_t{sizeof(JBLOCK)};
    }
    return bytes;
  }

  // libjpeg gives a component its table when it meets the component's first scan.
  bool EveryComponentHasAScan() const {
    return std::all_of(info_.comp_info, info_.comp_info + info_.num_components,
                       [](const auto& component) { return component.quant_table != nullptr; });
  }

  Status ReadBand(uint8_t* band, int64_t count, int64_t row_bytes) {
    std::array<JSAMPROW, kBandRows> rows;
    for (int64_t y = 0; y < count; ++y) rows[y] = band + y * row_bytes;
    HP_RETURN_IF_ERROR(Run([&] {
      for (int64_t y = 0; y < count;) y += jpeg_read_scanlines(&info_, &rows[y], count - y);
    }));
    if (info_.out_color_space == JCS_CMYK) {
      // Photoshop stores ink inverted, and so everyone does.
      std::transform(band, band + count * row_bytes, band, [](uint8_t ink) { return 255 - ink; });
    }
    return {};
  }

  // libjpeg only warns of most damage, and goes on with grey or garbage.
  bool ToleratesWarning() {
    const bool may_end_early = in_pixels() && options_.allow_truncated;
    switch (errors_.msg_code) {
      case JWRN_ADOBE_XFORM:
      case JWRN_JFIF_MAJOR:
      case JWRN_NOT_SEQUENTIAL:
        return true;
      case JWRN_EXTRANEOUS_DATA:
        if (!in_scan_ || may_end_early) return true;
        return !reached_end_of_file_ &&
               IsPadding(file_.substr(0, info_.src->next_input_byte - Unsigned(file_)),
                         errors_.msg_parm.i[0]);
      case JWRN_JPEG_EOF:
        // A single Huffman scan may lack only the end marker. If it lacks data too, another
        // warning follows.
        reached_end_of_file_ = true;
        return may_end_early || (in_pixels() && !has_many_scans_ && !info_.arith_code);
      default:
        return may_end_early && (reached_end_of_file_ || info_.unread_marker == JPEG_EOI);
    }
  }

  // libjpeg-turbo 3 also accepts lossless and 12-bit frames, but they need other calls.
  Status CheckFrame() const {
    const bool is_lossless = (info_.unread_marker & 3) == 3;
    if (is_lossless) return Unsupported("lossless JPEG is not supported");
    if (info_.data_precision == 8) return {};
    return Unsupported(info_.data_precision, "-bit JPEG is not supported");
  }

  static void OnMessage(j_common_ptr info, int level) {
    auto& self = *static_cast<JpegDecoder*>(info->client_data);
    if (info->err->msg_code == JTRC_SOF) {
      self.stop_ = CatchExceptions([&] { return self.CheckFrame(); });
      if (!self.stop_.ok()) info->err->error_exit(info);
    }
    if (level >= 0) {  // Not a warning but a trace, which every marker leaves.
      self.in_scan_ = info->err->msg_code == JTRC_SOS_PARAMS || info->err->msg_code == JTRC_RST;
    } else if (!self.ToleratesWarning()) {
      info->err->error_exit(info);
    }
  }

  static boolean ReadMcu(j_decompress_ptr info, JBLOCKROW* blocks) {
    return static_cast<JpegDecoder*>(info->client_data)->scan_->ReadMcu(blocks);
  }

  // Counts scans again, since libjpeg may find some that the survey took for a segment's payload.
  static void OnProgress(j_common_ptr info) {
    auto& self = *static_cast<JpegDecoder*>(info->client_data);
    const int scan = self.info_.input_scan_number;
    if (std::exchange(self.last_scan_, scan) == scan) return;
    self.stop_ = CatchExceptions([&] {
      HP_RETURN_IF_ERROR(self.CheckScanCount(scan));
      return self.checkpoint_();
    });
    if (!self.stop_.ok()) info->err->error_exit(info);
  }

  std::string_view file_;
  const DecodeOptions& options_;
  JpegErrors errors_;
  jpeg_progress_mgr progress_ = {};
  jpeg_decompress_struct info_ = {};
  std::optional<JpegScan> scan_;
  std::vector<uint8_t> spare_row_;
  int64_t first_column_ = 0;  // Of the rows that libjpeg gives.
  Checkpoint checkpoint_;     // Null while the header is read.
  Status stop_;               // Why a callback ended the decode.
  int last_scan_ = 1;
  bool has_many_scans_ = false;
  bool in_scan_ = false;
  bool reached_end_of_file_ = false;
};

}  // namespace

std::unique_ptr<Decoder> NewJpegDecoder(std::string_view file, const DecodeOptions& options) {
  return std::make_unique<JpegDecoder>(file, options);
}

}  // namespace halfpixel::codec
