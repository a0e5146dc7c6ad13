// What each format can hold, and the steps that all encoders share.
#include <algorithm>
#include <cstddef>

#include "core/codec/bytes.h"
#include "core/codec/codec.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"
#include "core/codec/icc_profile.h"

namespace halfpixel::codec {
namespace {

struct Encoder {
  StatusOr<std::string> (*encode)(const Picture&);
  int64_t max_side;
  int64_t max_channels;
  int64_t max_profile_bytes;
};

// By Format. PNG's side is the most that libpng reads by default.
constexpr std::array<Encoder, kEncodableFormats.size()> kEncoders = {{
    {EncodeJpeg, 65'500, 4, int64_t{255} * 65'519},
    {EncodePng, 1'000'000, 4, 1 << 30},
    {EncodeWebp, 16'383, 4, 1 << 30},
    {EncodeTiff, 2'147'483'647, 65'535, 1 << 30},
}};

const Encoder& EncoderOf(Format format) { return kEncoders[static_cast<size_t>(format)]; }

int64_t ChannelsOf(const TensorInfo& tensor) {
  return tensor.shape.size() == 3 ? tensor.shape[2] : 1;
}

bool IsLossless(Format format) { return format == Format::kPng || format == Format::kTiff; }

Status CheckShape(const TensorInfo& tensor, Format format) {
  const Encoder& encoder = EncoderOf(format);
  const Shape& shape = tensor.shape;
  const int64_t channels = ChannelsOf(tensor);
  if ((shape.size() != 2 && shape.size() != 3) || channels < 1 || channels > encoder.max_channels) {
    return InvalidRecipe("output.format: ", FormatName(format),
                         " needs a picture [H, W] or [H, W, C] of 1 to ", encoder.max_channels,
                         " channels, but the shape is ", ShapeText(shape));
  }
  if (std::min(shape[0], shape[1]) < 1 || std::max(shape[0], shape[1]) > encoder.max_side) {
    return InvalidRecipe("output.format: ", FormatName(format), " holds 1 to ", encoder.max_side,
                         " pixels a side, but the picture is ", shape[1], "x", shape[0]);
  }
  if (format == Format::kJpeg && channels % 2 == 0) {
    return InvalidRecipe("output.format: jpeg cannot hold the picture's alpha channel; ",
                         "use png, webp or tiff, or blend it with decode.color rgb or gray");
  }
  return {};
}

Status CheckType(DType dtype, Format format) {
  if (dtype == DType::kUint8 || (format == Format::kPng && dtype == DType::kUint16) ||
      (format == Format::kTiff && TiffHolds(dtype))) {
    return {};
  }
  const char* advice = dtype == DType::kUint16
                           ? "png or tiff, or make them 8-bit with decode.color rgb or gray"
                       : TiffHolds(dtype) ? "tiff or a tensor"
                                          : "a tensor";
  return InvalidRecipe("output.format: ", FormatName(format), " cannot hold ", DTypeName(dtype),
                       " samples; use ", advice);
}

PixelLayout LayoutOf(const TensorInfo& tensor, const EncodeOptions& options) {
  PixelLayout layout = LayoutOfChannels(static_cast<int>(ChannelsOf(tensor)), tensor.dtype);
  if (!options.palette.empty() && IsLossless(options.format) && layout.bytes() == 1 &&
      layout.dtype == DType::kUint8) {
    layout.model = Model::kPalette;
  }
  return layout;
}

// A profile is valid only on the kind of channels that its header names.
std::optional<std::string> WhyProfileIsUnfit(const PixelLayout& layout,
                                             const EncodeOptions& options) {
  const int64_t size = options.icc_profile.size;
  if (size > EncoderOf(options.format).max_profile_bytes ||
      (options.icc_profile.is_deflated && size > kMaxDeflatedProfileBytes)) {
    return "it is too large";
  }
  const std::string_view profile = options.icc_profile.header;
  if (!HasAt(profile, 36, "acsp")) return "it is not a valid profile";
  const bool is_gray = layout.model == Model::kGray && options.format != Format::kWebp;
  if (HasAt(profile, 16, is_gray ? "GRAY" : "RGB ")) return std::nullopt;
  const char* space = HasAt(profile, 16, "CMYK")   ? "CMYK"
                      : HasAt(profile, 16, "GRAY") ? "grey"
                      : HasAt(profile, 16, "RGB ") ? "RGB"
                                                   : "another colour space";
  return Concat("it describes ", space, " and the output is ", is_gray ? "grey" : "RGB");
}

// 0 if none is written.
int64_t ProfileBytes(const TensorInfo& tensor, const EncodeOptions& options) {
  if (options.icc_profile.size == 0) return 0;
  return WhyProfileIsUnfit(LayoutOf(tensor, options), options) ? 0 : options.icc_profile.size;
}

// Padding can bring indices that the source's palette lacks. They become black.
Palette CoveringPalette(Palette palette, const Picture& picture) {
  const size_t needed = 1 + *std::max_element(picture.pixels, picture.pixels + picture.bytes());
  palette.resize(std::clamp<size_t>(palette.size(), needed, 256), {0, 0, 0, 255});
  return palette;
}

// JPEG and WebP code whole blocks of 16 x 16.
int64_t PaddedPixels(const TensorInfo& tensor) {
  return (tensor.shape[0] + 15) / 16 * ((tensor.shape[1] + 15) / 16) * 256;
}

int64_t RowBytes(const TensorInfo& tensor) {
  return tensor.shape[1] * ChannelsOf(tensor) * static_cast<int64_t>(ElementSize(tensor.dtype));
}

}  // namespace

Status CheckEncodable(const TensorInfo& tensor, const EncodeOptions& options) {
  if (static_cast<size_t>(options.format) >= kEncoders.size()) {
    return InvalidRecipe("output.format: ", FormatName(options.format),
                         " cannot be written; use jpeg, png, webp or tiff");
  }
  if (options.quality < 1 || options.quality > 100) {
    return InvalidRecipe("output.quality: ", options.quality, " is not from 1 to 100");
  }
  HP_RETURN_IF_ERROR(CheckShape(tensor, options.format));
  HP_RETURN_IF_ERROR(CheckType(tensor.dtype, options.format));
  constexpr int64_t kMaxBytes = int64_t{1} << 56;  // So that the estimates cannot overflow.
  HP_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(tensor));
  if (bytes > kMaxBytes) {
    return LimitExceeded("output: ", bytes, " bytes are over an image's limit of ", kMaxBytes);
  }
  return {};
}

std::optional<std::string> DroppedProfileWarning(const TensorInfo& tensor,
                                                 const EncodeOptions& options) {
  if (options.icc_profile.parts.empty()) return std::nullopt;
  const std::optional<std::string> why = WhyProfileIsUnfit(LayoutOf(tensor, options), options);
  if (!why) return std::nullopt;
  return Concat("the ICC profile is dropped: ", *why);
}

int64_t MaxEncodedBytes(const TensorInfo& tensor, const EncodeOptions& options) {
  const int64_t channels = ChannelsOf(tensor);
  const int64_t profile = ProfileBytes(tensor, options);
  const int64_t headers = 4096 + 4 * channels + profile + profile / 64;
  if (IsLossless(options.format)) {
    // Deflate's stored blocks, PNG's filter bytes and chunks, TIFF's strip tables.
    const int64_t raw = tensor.shape[0] * (RowBytes(tensor) + 1);
    return headers + raw + raw / 64;
  }
  // Two bytes a sample with chroma halved, which is libjpeg-turbo's own bound, and alpha raw.
  const bool is_gray_jpeg = options.format == Format::kJpeg && channels == 1;
  return headers + PaddedPixels(tensor) * ((is_gray_jpeg ? 2 : 3) + (channels % 2 == 0 ? 1 : 0));
}

int64_t EncodeWorkingBytes(const TensorInfo& tensor, const EncodeOptions& options) {
  // When the file outgrows its buffer, it is copied to one twice as large.
  const int64_t common =
      (1 << 20) + 2 * MaxEncodedBytes(tensor, options) + 2 * ProfileBytes(tensor, options);
  if (options.format != Format::kWebp) {
    return common + (options.format == Format::kJpeg ? 32 : 8) * RowBytes(tensor);
  }
  // RGB and YUV copies, every token of the picture, and the lossless coder for alpha.
  return common + PaddedPixels(tensor) * (ChannelsOf(tensor) % 2 == 0 ? 64 : 32);
}

StatusOr<std::string> Encode(const TensorInfo& tensor, const void* pixels,
                             const EncodeOptions& options, std::string_view source) {
  return CatchExceptions([&]() -> StatusOr<std::string> {
    HP_RETURN_IF_ERROR(CheckEncodable(tensor, options));
    Picture picture = {tensor.shape[1], tensor.shape[0], LayoutOf(tensor, options),
                       static_cast<const uint8_t*>(pixels), options.quality};
    const std::string profile =
        ProfileBytes(tensor, options) > 0 ? LoadProfile(options.icc_profile, source) : "";
    picture.icc_profile = profile;
    if (picture.layout.model == Model::kPalette) {
      picture.palette = CoveringPalette(options.palette, picture);
    }
    return EncoderOf(options.format).encode(picture);
  });
}

}  // namespace halfpixel::codec
