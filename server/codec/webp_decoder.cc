// WebP, by libwebp: OpenCV 4.6 reads neither animations nor metadata.
#include <webp/decode.h>
#include <webp/demux.h>

#include <cstring>

#include "server/codec/bytes.h"
#include "server/codec/decoder.h"
#include "server/codec/errors.h"
#include "server/codec/orientation.h"

namespace halfpixel::codec {
namespace {

class WebpDecoder final : public Decoder {
 public:
  WebpDecoder(std::string_view file, const DecodeOptions& options)
      : data_{Unsigned(file), file.size()}, options_(options) {}
  ~WebpDecoder() override {
    WebPDemuxReleaseIterator(&frame_);
    WebPDemuxDelete(demuxer_);
  }

  StatusOr<Header> ReadHeader() override {
    WebPBitstreamFeatures features;
    const VP8StatusCode result = WebPGetFeatures(data_.bytes, data_.size, &features);
    if (result == VP8_STATUS_NOT_ENOUGH_DATA) return TruncatedHeader(Format::kWebp);
    if (result != VP8_STATUS_OK) return Damaged(Format::kWebp, "its header is invalid");
    Header header;
    HP_RETURN_IF_ERROR(
        SetSides(Format::kWebp, features.width, features.height, options_.limits, header));
    HP_RETURN_IF_ERROR(FindFirstFrame(header));
    header.band_rows = header.height;
    header.layout = ChooseLayout(features.has_alpha != 0);
    header.orientation = ExifOrientation(Chunk("EXIF"));
    header.icc_profile = Chunk("ICCP");
    // Lossless data, which alpha is too, is decoded whole as ARGB, beside its Huffman tables.
    constexpr int kLossy = 1;
    const bool by_rows = features.format == kLossy && features.has_alpha == 0;
    header.working_bytes =
        header.width * 256 + (by_rows ? 0 : 6 * header.width * header.height + (1 << 20));
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    const int64_t row_bytes = header.width * header.layout.bytes();
    uint8_t* canvas = sink.Reserve(header.height);
    if (!frame_.complete || frame_.width != header.width || frame_.height != header.height) {
      std::memset(canvas, 0, header.height * row_bytes);
    }
    WebPDecoderConfig config;
    if (!WebPInitDecoderConfig(&config)) return Internal("image: libwebp's version has changed");
    const int64_t offset = frame_.y_offset * row_bytes + frame_.x_offset * header.layout.bytes();
    config.output.colorspace = header.layout.has_alpha              ? MODE_RGBA
                               : header.layout.model == Model::kBgr ? MODE_BGR
                                                                    : MODE_RGB;
    config.output.is_external_memory = 1;
    config.output.u.RGBA = {canvas + offset, static_cast<int>(row_bytes),
                            static_cast<size_t>(header.height * row_bytes - offset)};
    const VP8StatusCode result = DecodeFrame(config);
    if (result == VP8_STATUS_OUT_OF_MEMORY) throw std::bad_alloc();
    if (result != VP8_STATUS_OK) return Damaged(Format::kWebp, "its pixel data is invalid");
    return sink.Commit();
  }

 private:
  Status FindFirstFrame(const Header& header) {
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    demuxer_ = WebPDemuxPartial(&data_, &state);
    const size_t riff_bytes =
        8 + size_t{ReadUint(View(data_.bytes, data_.size), 4, 4, Endian::kLittle)};
    const bool is_truncated = data_.size < riff_bytes;
    if (demuxer_ == nullptr || !WebPDemuxGetFrame(demuxer_, 1, &frame_)) {
      return is_truncated ? TruncatedHeader(Format::kWebp)
                          : Damaged(Format::kWebp, "its chunks are invalid");
    }
    if (is_truncated && !options_.allow_truncated) return TruncatedPixels(Format::kWebp);
    if ((!is_truncated && !frame_.complete) || frame_.x_offset + frame_.width > header.width ||
        frame_.y_offset + frame_.height > header.height) {
      return Damaged(Format::kWebp, "its first frame is invalid");
    }
    return {};
  }

  PixelLayout ChooseLayout(bool has_alpha) const {
    if (options_.color == Color::kBgr) return {Model::kBgr, 3};
    const bool keeps_alpha = options_.color == Color::kKeep || options_.color == Color::kIndices;
    return LayoutOfChannels(has_alpha && keeps_alpha ? 4 : 3, DType::kUint8);
  }

  std::string_view Chunk(const char* name) const {
    WebPChunkIterator iterator;
    if (!WebPDemuxGetChunk(demuxer_, name, 1, &iterator)) return {};
    const std::string_view payload = View(iterator.chunk.bytes, iterator.chunk.size);
    WebPDemuxReleaseChunkIterator(&iterator);
    return payload;
  }

  VP8StatusCode DecodeFrame(WebPDecoderConfig& config) const {
    const WebPData& fragment = frame_.fragment;
    if (frame_.complete) return WebPDecode(fragment.bytes, fragment.size, &config);
    WebPIDecoder* decoder = WebPIDecode(nullptr, 0, &config);
    if (decoder == nullptr) return VP8_STATUS_OUT_OF_MEMORY;
    const VP8StatusCode result = WebPIUpdate(decoder, fragment.bytes, fragment.size);
    WebPIDelete(decoder);
    return result == VP8_STATUS_SUSPENDED ? VP8_STATUS_OK : result;
  }

  WebPData data_;
  const DecodeOptions& options_;
  WebPDemuxer* demuxer_ = nullptr;
  WebPIterator frame_ = {};
};

}  // namespace

std::unique_ptr<Decoder> NewWebpDecoder(std::string_view file, const DecodeOptions& options) {
  return std::make_unique<WebpDecoder>(file, options);
}

}  // namespace halfpixel::codec
