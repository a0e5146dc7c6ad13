// Probe and Decode: the steps that all formats share.
#include <utility>

#include "core/codec/codec.h"
#include "core/codec/decoder.h"
#include "core/codec/errors.h"
#include "core/codec/orientation.h"
#include "core/codec/tensor_sink.h"

namespace halfpixel::codec {
namespace {

// The libraries' fixed state: tables, zlib's window, I/O buffers.
constexpr int64_t kBaseWorkingBytes = 256 << 10;

struct OpenImage {
  Format format = Format::kJpeg;
  std::unique_ptr<Decoder> decoder;
  Header header;
  PixelLayout layout;  // Of the tensor.

  PixelConverter NewConverter(const DecodeOptions& options) const {
    return {header.layout, header.palette, layout, options};
  }
};

std::string DisplayNames() {
  std::string names;
  for (const Format* format : kFormats) {
    if (!names.empty()) names += format == kFormats.back() ? " and " : ", ";
    names += format->display_name;
  }
  return names;
}

StatusOr<Format> FormatOf(std::string_view file) {
  if (const std::optional<Format> format = Sniff(file)) return *format;
  if (file.empty()) return Unsupported("the file is empty");
  const char* name = SniffUnsupported(file);
  return Unsupported(name ? Concat(name, " is not supported") : "the format is not recognised",
                     "; the formats read are ", DisplayNames());
}

StatusOr<OpenImage> Open(std::string_view file, const DecodeOptions& options) {
  OpenImage image;
  HP_ASSIGN_OR_RETURN(image.format, FormatOf(file));
  image.decoder = image.format.new_decoder(file, options);
  HP_ASSIGN_OR_RETURN(image.header, image.decoder->ReadHeader());
  if (options.ignore_orientation) image.header.orientation = 1;
  HP_ASSIGN_OR_RETURN(image.layout, ConvertedLayout(image.header.layout, options));
  return image;
}

bool GivesRows(const Header& header) { return header.gives_rows && header.orientation == 1; }

// A decoder's rows in the tensor's layout.
class ConvertedRows final : public RowSource {
 public:
  ConvertedRows(const OpenImage& image, const DecodeOptions& options, RowSource& source)
      : image_(image),
        converter_(image.NewConverter(options)),
        source_(source),
        row_(image.header.width * image.header.layout.bytes()) {}

  Status Start(int64_t begin_column, int64_t end_column) override {
    begin_ = begin_column;
    end_ = end_column;
    return source_.Start(begin_column, end_column);
  }

  Status Read(int64_t y, std::span<std::byte> row) override {
    HP_RETURN_IF_ERROR(source_.Read(y, row_));
    converter_.Convert(row_.data() + begin_ * image_.header.layout.bytes(), end_ - begin_,
                       row.data() + begin_ * image_.layout.bytes());
    return {};
  }

 private:
  const OpenImage& image_;
  PixelConverter converter_;
  RowSource& source_;
  std::vector<std::byte> row_;
  int64_t begin_ = 0;
  int64_t end_ = 0;
};

Bands BandsOf(const PixelLayout& layout) {
  const bool is_rgb = layout.model == Model::kRgb;
  if (layout.has_alpha || layout.channels == (is_rgb ? 3 : 1)) return Bands::kNone;
  return is_rgb ? Bands::kAfterRgb : Bands::kAfterGray;
}

ImageInfo Describe(OpenImage image) {
  Header& header = image.header;
  ImageInfo info;
  info.format = image.format;
  info.tensor = {image.layout.dtype, {header.height, header.width, image.layout.channels}};
  info.orientation = header.orientation;
  if (SwapsSides(header.orientation)) std::swap(info.tensor.shape[0], info.tensor.shape[1]);
  info.is_palette = header.layout.model == Model::kPalette;
  info.is_bilevel = header.is_bilevel;
  info.gives_rows = GivesRows(header);
  info.warnings = image.decoder->warnings();
  info.working_bytes =
      kBaseWorkingBytes + header.working_bytes + TensorSink::WorkingBytes(header, image.layout);
  if (image.layout.model == Model::kPalette) {
    info.palette = std::move(header.palette);
  } else {
    info.has_alpha = image.layout.has_alpha;
    info.bands = BandsOf(image.layout);
  }
  info.icc_profile = image.decoder->FindProfile();
  return info;
}

}  // namespace

StatusOr<ImageInfo> Probe(std::string_view file, const DecodeOptions& options) {
  return CatchExceptions([&]() -> StatusOr<ImageInfo> {
    HP_ASSIGN_OR_RETURN(OpenImage image, Open(file, options));
    return Describe(std::move(image));
  });
}

Status Decode(std::string_view file, const DecodeOptions& options, void* pixels, size_t size_bytes,
              const Checkpoint& checkpoint, Warnings* warnings) {
  return CatchExceptions([&]() -> Status {
    HP_ASSIGN_OR_RETURN(const OpenImage image, Open(file, options));
    const int64_t needed = image.header.width * image.header.height * image.layout.bytes();
    if (size_bytes != static_cast<size_t>(needed)) {
      return Internal("image: decodes to ", needed, " bytes, but the buffer holds ", size_bytes);
    }
    PixelConverter converter = image.NewConverter(options);
    TensorSink sink(image.header, image.layout, converter, pixels, checkpoint);
    HP_RETURN_IF_ERROR(image.decoder->ReadRows(image.header, sink));
    if (warnings) *warnings = image.decoder->warnings();
    return converter.CheckClipping();
  });
}

Status DecodeRows(std::string_view file, const DecodeOptions& options, const RowConsumer& consume,
                  const Checkpoint& checkpoint, Warnings* warnings) {
  return CatchExceptions([&]() -> Status {
    HP_ASSIGN_OR_RETURN(const OpenImage image, Open(file, options));
    if (!GivesRows(image.header)) return Internal("image: this file is not read by the row");
    const auto convert = [&](RowSource& source) {
      if (image.header.layout == image.layout) return consume(source);
      ConvertedRows converted(image, options, source);
      return consume(converted);
    };
    HP_RETURN_IF_ERROR(image.decoder->LendRows(convert, checkpoint));
    if (warnings) *warnings = image.decoder->warnings();
    return {};
  });
}

}  // namespace halfpixel::codec
