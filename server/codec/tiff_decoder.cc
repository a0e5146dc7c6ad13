// The first page of a TIFF, by libtiff. OpenCV multiplies colour by alpha, cannot give palette
// indices, and prints to stderr when a file is damaged.
#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "server/codec/bytes.h"
#include "server/codec/decoder.h"
#include "server/codec/errors.h"
#include "server/codec/orientation.h"
#include "server/codec/tiff_file.h"
#include "server/codec/tiff_samples.h"

namespace halfpixel::codec {
namespace {

// A tile's sides are multiples of 16, and may exceed the picture's, which alone met the limits.
constexpr int64_t kMaxOversizeTileSide = 4096;

int ColorChannels(Model model) { return model == Model::kCmyk ? 4 : model == Model::kRgb ? 3 : 1; }

// A "chunk" is a tile or a strip, which is a tile as wide as the picture.
class TiffDecoder final : public Decoder {
 public:
  TiffDecoder(std::string_view file, const DecodeOptions& options)
      : bytes_(file), options_(options) {}

  StatusOr<Header> ReadHeader() override {
    if (!file_.OpenToRead(bytes_)) return Damage();
    if (file_.lost_a_tag() && !options_.allow_truncated) return TruncatedPixels(Format::kTiff);
    Header header;
    HP_RETURN_IF_ERROR(SetSides(Format::kTiff, Tag<uint32_t>(TIFFTAG_IMAGEWIDTH),
                                Tag<uint32_t>(TIFFTAG_IMAGELENGTH), options_.limits, header));
    HP_RETURN_IF_ERROR(ReadEncoding());
    HP_ASSIGN_OR_RETURN(header.layout, ReadLayout());
    HP_RETURN_IF_ERROR(ReadChunkSize(header));
    if (header.layout.model == Model::kPalette) header.palette = ReadPalette();
    header.is_bilevel = bits_ == 1 && header.layout.model == Model::kGray;
    header.orientation = ValidOrientation(Tag<uint16_t>(TIFFTAG_ORIENTATION));
    header.icc_profile = IccProfile();
    return header;
  }

  Status ReadRows(const Header& header, RowSink& sink) override {
    file_.StartPixels();
    if (photometric_ == PHOTOMETRIC_YCBCR) return ReadYCbCr(header, sink);
    std::vector<uint8_t> chunk(chunk_row_bytes_ * header.band_rows);
    for (int64_t y = 0; y < header.height; y += header.band_rows) {
      const int64_t rows = std::min(header.band_rows, header.height - y);
      uint8_t* band = sink.Reserve(rows);
      HP_RETURN_IF_ERROR(ReadBand(header, y, rows, chunk, band, sink));
      const int64_t pixels = rows * header.width;
      if (photometric_ == PHOTOMETRIC_MINISWHITE) InvertGray(header.layout, pixels, band);
      if (is_premultiplied_) Unpremultiply(header.layout, pixels, band);
      HP_RETURN_IF_ERROR(sink.Commit());
    }
    return {};
  }

 private:
  TIFF* tiff() const { return file_.get(); }
  bool HasComplaint() const { return *file_.complaint() != '\0'; }
  Status Damage() const {
    return Damaged(Format::kTiff, HasComplaint() ? file_.complaint() : "it cannot be read");
  }

  // The tag's value, else TIFF's default, else `fallback`.
  template <typename T>
  T Tag(uint32_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(tiff(), tag, &fallback);
    return fallback;
  }

  Status ReadEncoding() {
    if (Tag<const uint8_t*>(TIFFTAG_DNGVERSION, nullptr) != nullptr) {
      return Unsupported("camera raw (DNG) is not supported");
    }
    compression_ = Tag<uint16_t>(TIFFTAG_COMPRESSION);
    if (!TIFFIsCODECConfigured(compression_)) {
      return Unsupported("TIFF with compression ", compression_, " is not supported");
    }
    bits_ = Tag<uint16_t>(TIFFTAG_BITSPERSAMPLE);
    samples_ = Tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
    planes_ = Tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? samples_ : 1;
    photometric_ =
        Tag<uint16_t>(TIFFTAG_PHOTOMETRIC, samples_ < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB);
    if (photometric_ == PHOTOMETRIC_YCBCR && compression_ == COMPRESSION_JPEG && planes_ == 1) {
      TIFFSetField(tiff(), TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
      photometric_ = PHOTOMETRIC_RGB;
    }
    return {};
  }

  StatusOr<DType> ReadType() const {
    auto format = Tag<uint16_t>(TIFFTAG_SAMPLEFORMAT);
    if (format == SAMPLEFORMAT_VOID) format = SAMPLEFORMAT_UINT;
    const int unpacked_bits = bits_ == 1 || bits_ == 2 || bits_ == 4 ? 8 : bits_;
    for (const TiffSampleType& type : kTiffSampleTypes) {
      if (type.format == format && type.bits == unpacked_bits) return type.dtype;
    }
    return Unsupported("TIFF with ", bits_, "-bit samples of format ", format, " is not supported");
  }

  StatusOr<Model> ReadModel(DType dtype) const {
    const bool is_8_bit = dtype == DType::kUint8;
    const bool is_unsigned = is_8_bit || dtype == DType::kUint16;
    if (photometric_ == PHOTOMETRIC_MINISBLACK) return Model::kGray;
    if (photometric_ == PHOTOMETRIC_MINISWHITE && is_unsigned) return Model::kGray;
    if (photometric_ == PHOTOMETRIC_RGB) return Model::kRgb;
    if (photometric_ == PHOTOMETRIC_YCBCR && is_8_bit && samples_ == 3) return Model::kRgb;
    if (photometric_ == PHOTOMETRIC_PALETTE && is_8_bit && samples_ == 1) return Model::kPalette;
    if (photometric_ == PHOTOMETRIC_SEPARATED && is_unsigned) return Model::kCmyk;
    if (photometric_ >= PHOTOMETRIC_CIELAB && photometric_ <= PHOTOMETRIC_ITULAB) {
      return Unsupported("TIFF in Lab colour is not supported");
    }
    return Unsupported("TIFF with photometric interpretation ", photometric_, " and ", samples_,
                       " ", DTypeName(dtype), " samples a pixel is not supported");
  }

  StatusOr<PixelLayout> ReadLayout() {
    HP_ASSIGN_OR_RETURN(const DType dtype, ReadType());
    HP_ASSIGN_OR_RETURN(const Model model, ReadModel(dtype));
    const int extras = samples_ - ColorChannels(model);
    if (extras < 0) return Damaged(Format::kTiff, samples_, " samples are too few for its colours");
    uint16_t kind_count = 0;
    const uint16_t* kinds = nullptr;
    TIFFGetField(tiff(), TIFFTAG_EXTRASAMPLES, &kind_count, &kinds);
    // OpenCV writes alpha without saying what it is.
    const bool is_labelled = kind_count > 0 && !file_.has_unlabelled_samples();
    const int kind = is_labelled ? kinds[0] : EXTRASAMPLE_UNASSALPHA;
    const bool has_alpha = extras == 1 && kind != EXTRASAMPLE_UNSPECIFIED;
    is_premultiplied_ = has_alpha && kind == EXTRASAMPLE_ASSOCALPHA;
    if (is_premultiplied_ && dtype != DType::kUint8 && dtype != DType::kUint16 &&
        dtype != DType::kFloat32) {
      return Unsupported("TIFF with premultiplied ", DTypeName(dtype), " is not supported");
    }
    return PixelLayout{model, samples_, has_alpha, dtype};
  }

  Status ReadChunkSize(Header& header) {
    const bool is_tiled = TIFFIsTiled(tiff());
    chunk_width_ = is_tiled ? Tag<uint32_t>(TIFFTAG_TILEWIDTH) : header.width;
    const int64_t chunk_height =
        is_tiled ? Tag<uint32_t>(TIFFTAG_TILELENGTH)
                 : std::min<int64_t>(Tag<uint32_t>(TIFFTAG_ROWSPERSTRIP), header.height);
    if (chunk_width_ == 0 || chunk_height == 0)
      return Damaged(Format::kTiff, "its tiles are empty");
    if (chunk_width_ > std::max(header.width + 15, kMaxOversizeTileSide) ||
        chunk_height > std::max(header.height + 15, kMaxOversizeTileSide)) {
      return LimitExceeded("image: a TIFF tile of ", chunk_width_, "x", chunk_height,
                           " is larger than its picture and over the limit of ",
                           kMaxOversizeTileSide, " pixels a side");
    }
    chunk_row_bytes_ = (chunk_width_ * (samples_ / planes_) * bits_ + 7) / 8;
    header.band_rows = chunk_height;
    // The chunk, and a codec's own copy of it: twice as large for a progressive JPEG's.
    const int64_t chunks = is_tiled ? TIFFNumberOfTiles(tiff()) : TIFFNumberOfStrips(tiff());
    header.working_bytes =
        (compression_ == COMPRESSION_JPEG ? 3 : 2) * chunk_row_bytes_ * chunk_height + 16 * chunks +
        64 * chunk_width_;
    if (photometric_ == PHOTOMETRIC_YCBCR) {
      header.band_rows = header.height;
      header.working_bytes += 4 * header.width * header.height;
    }
    return {};
  }

  Palette ReadPalette() const {
    const uint16_t* red = nullptr;
    const uint16_t* green = nullptr;
    const uint16_t* blue = nullptr;
    if (!TIFFGetField(tiff(), TIFFTAG_COLORMAP, &red, &green, &blue)) return {};
    Palette palette(size_t{1} << bits_);
    for (size_t i = 0; i < palette.size(); ++i) {
      palette[i] = {static_cast<uint8_t>(red[i] >> 8), static_cast<uint8_t>(green[i] >> 8),
                    static_cast<uint8_t>(blue[i] >> 8), 255};
    }
    return palette;
  }

  std::string IccProfile() const {
    uint32_t size = 0;
    const void* profile = nullptr;
    TIFFGetField(tiff(), TIFFTAG_ICCPROFILE, &size, &profile);
    return std::string(View(profile, size));
  }

  bool IsCut(uint32_t index) const {
    const uint64_t size = TIFFGetStrileByteCount(tiff(), index);
    return Slice(bytes_, TIFFGetStrileOffset(tiff(), index)).size() < size;
  }

  Status ReadChunk(int64_t x, int64_t y, int plane, std::span<uint8_t> out) const {
    const bool is_tiled = TIFFIsTiled(tiff());
    const uint32_t index =
        is_tiled ? TIFFComputeTile(tiff(), x, y, 0, plane) : TIFFComputeStrip(tiff(), y, plane);
    std::fill(out.begin(), out.end(), 0);
    if (IsCut(index)) return options_.allow_truncated ? Status() : TruncatedPixels(Format::kTiff);
    const auto size = static_cast<tmsize_t>(out.size());
    const auto read = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
    return read(tiff(), index, out.data(), size) == size && !HasComplaint() ? Status() : Damage();
  }

  Status ReadBand(const Header& header, int64_t y, int64_t rows, std::span<uint8_t> chunk,
                  uint8_t* band, RowSink& sink) const {
    const auto sample_bytes = static_cast<int64_t>(ElementSize(header.layout.dtype));
    const bool stretch = header.layout.model != Model::kPalette;
    if (!TIFFIsTiled(tiff())) chunk = chunk.first(rows * chunk_row_bytes_);
    for (int64_t x = 0; x < header.width; x += chunk_width_) {
      const int64_t count = std::min(chunk_width_, header.width - x) * (samples_ / planes_);
      for (int plane = 0; plane < planes_; ++plane) {
        HP_RETURN_IF_ERROR(sink.KeepGoing());
        HP_RETURN_IF_ERROR(ReadChunk(x, y, plane, chunk));
        for (int64_t row = 0; row < rows; ++row) {
          UnpackSamples(&chunk[row * chunk_row_bytes_], count, bits_, stretch, planes_,
                        band + ((row * header.width + x) * samples_ + plane) * sample_bytes);
        }
      }
    }
    return {};
  }

  // Only libtiff's RGBA interface undoes subsampling. Asked for the file's own orientation, it
  // leaves the pixels as stored.
  Status ReadYCbCr(const Header& header, RowSink& sink) const {
    std::vector<uint32_t> picture(header.width * header.height);
    if (!TIFFReadRGBAImageOriented(tiff(), header.width, header.height, picture.data(),
                                   Tag<uint16_t>(TIFFTAG_ORIENTATION), /*stop_on_error=*/1) ||
        HasComplaint()) {
      return Damage();
    }
    uint8_t* out = sink.Reserve(header.height);
    for (const uint32_t pixel : picture) {
      *out++ = TIFFGetR(pixel);
      *out++ = TIFFGetG(pixel);
      *out++ = TIFFGetB(pixel);
    }
    return sink.Commit();
  }

  std::string_view bytes_;
  const DecodeOptions& options_;
  TiffFile file_;
  int compression_ = COMPRESSION_NONE;
  int photometric_ = PHOTOMETRIC_RGB;
  int bits_ = 0;
  int samples_ = 0;
  int planes_ = 1;
  bool is_premultiplied_ = false;
  int64_t chunk_width_ = 0;
  int64_t chunk_row_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Decoder> NewTiffDecoder(std::string_view file, const DecodeOptions& options) {
  return std::make_unique<TiffDecoder>(file, options);
}

}  // namespace halfpixel::codec
