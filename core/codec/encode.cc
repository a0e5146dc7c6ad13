// The checks, estimates and steps that all encoders share.
#include <algorithm>
#include <cstddef>
#include <utility>

#include "core/codec/bytes.h"
#include "core/codec/codec.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"
#include "core/codec/icc_profile.h"

namespace halfpixel::codec {
namespace {

int64_t ChannelsOf(const TensorInfo& tensor) {
  return tensor.shape.size() == 3 ? tensor.shape[2] : 1;
}

Status CheckShape(const TensorInfo& tensor, const Format& format) {
  const Encoder& encoder = *format.encoder;
  const Shape& shape = tensor.shape;
  const int64_t channels = ChannelsOf(tensor);
  if ((shape.size() != 2 && shape.size() != 3) || channels < 1 || channels > encoder.max_channels) {
    return InvalidRecipe("output.format: ", format.name,
                         " needs a picture [H, W] or [H, W, C] of 1 to ", encoder.max_channels,
                         " channels, but the shape is ", ShapeText(shape));
  }
  if (std::min(shape[0], shape[1]) < 1 || std::max(shape[0], shape[1]) > encoder.max_side) {
    return InvalidRecipe("output.format: ", format.name, " holds 1 to ", encoder.max_side,
                         " pixels a side, but the picture is ", shape[1], "x", shape[0]);
  }
  if (!encoder.holds_alpha && channels % 2 == 0) {
    return InvalidRecipe(
        "output.format: ", format.name, " cannot hold the picture's alpha channel; use ",
        NamesOfEncoders(&Encoder::holds_alpha), ", or blend it with decode.color rgb or gray");
  }
  return {};
}

Status CheckBands(const EncodeOptions& options) {
  const auto holds_bands = [](const Encoder& encoder) { return encoder.max_channels > 4; };
  if (options.bands == Bands::kNone || holds_bands(*options.format.encoder)) return {};
  return InvalidRecipe(
      "output.format: ", options.format.name,
      " cannot hold the picture's bands, which are neither colour nor alpha; use ",
      NamesOfEncoders(holds_bands),
      options.bands == Bands::kAfterRgb ? ", or drop them with decode.color rgb" : " or a tensor");
}

Status CheckType(DType dtype, const Format& format) {
  if (format.encoder->holds_type(dtype)) return {};
  std::string advice =
      NamesOfEncoders([dtype](const Encoder& encoder) { return encoder.holds_type(dtype); });
  if (dtype == DType::kUint16) {
    advice += ", or make them 8-bit with decode.color rgb or gray";
  } else {
    advice += advice.empty() ? "a tensor" : " or a tensor";
  }
  return InvalidRecipe("output.format: ", format.name, " cannot hold ", DTypeName(dtype),
                       " samples; use ", advice);
}

PixelLayout LayoutOf(const TensorInfo& tensor, const EncodeOptions& options) {
  PixelLayout layout = LayoutOfChannels(static_cast<int>(ChannelsOf(tensor)), tensor.dtype);
  if (!options.palette.empty() && !options.format.encoder->is_lossy && layout.bytes() == 1 &&
      layout.dtype == DType::kUint8) {
    layout.model = Model::kPalette;
  }
  if (options.bands != Bands::kNone) layout.has_alpha = false;
  // Beyond RGBA, only the source can say that the first channels are colours.
  if (options.bands == Bands::kAfterGray ||
      (options.bands == Bands::kNone && layout.channels > 4)) {
    layout.model = Model::kGray;
  }
  return layout;
}

// A profile is valid only on the kind of channels that its header names.
std::optional<std::string> WhyProfileIsUnfit(const PixelLayout& layout,
                                             const EncodeOptions& options) {
  const int64_t size = options.icc_profile.size;
  if (size > options.format.encoder->max_profile_bytes ||
      (options.icc_profile.is_deflated && size > kMaxDeflatedProfileBytes)) {
    return "it is too large";
  }
  const std::string_view profile = options.icc_profile.header;
  if (!HasAt(profile, 36, "acsp")) return "it is not a valid profile";
  const bool is_gray = layout.model == Model::kGray && options.format.encoder->holds_gray;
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

// Lossy formats code whole blocks of 16 x 16.
int64_t PaddedPixels(const TensorInfo& tensor) {
  return (tensor.shape[0] + 15) / 16 * ((tensor.shape[1] + 15) / 16) * 256;
}

int64_t RowBytes(const TensorInfo& tensor) {
  return tensor.shape[1] * ChannelsOf(tensor) * static_cast<int64_t>(ElementSize(tensor.dtype));
}

}  // namespace

std::string NamesOfEncoders(const std::function<bool(const Encoder&)>& suits) {
  std::string names;
  std::string_view last;
  for (const Format* format : kFormats) {
    if (format->encoder == nullptr || !suits(*format->encoder)) continue;
    names = Concat(names, names.empty() ? "" : ", ", std::exchange(last, format->name));
  }
  return Concat(names, names.empty() ? "" : " or ", last);
}

Status CheckEncodable(const TensorInfo& tensor, const EncodeOptions& options) {
  if (options.format.encoder == nullptr) {
    return InvalidRecipe("output.format: ", options.format.name, " cannot be written; use ",
                         NamesOfEncoders([](const Encoder&) { return true; }));
  }
  if (options.quality < 1 || options.quality > 100) {
    return InvalidRecipe("output.quality: ", options.quality, " is not from 1 to 100");
  }
  HP_RETURN_IF_ERROR(CheckBands(options));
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
  if (!options.format.encoder->is_lossy) {
    // Deflate's stored blocks, PNG's filter bytes and chunks, TIFF's strip tables.
    const int64_t raw = tensor.shape[0] * (RowBytes(tensor) + 1);
    return headers + raw + raw / 64;
  }
  // Two bytes a sample with chroma halved, which is libjpeg-turbo's own bound, and alpha raw.
  const bool is_gray = options.format.encoder->holds_gray && channels == 1;
  return headers + PaddedPixels(tensor) * ((is_gray ? 2 : 3) + (channels % 2 == 0 ? 1 : 0));
}

int64_t EncodeWorkingBytes(const TensorInfo& tensor, const EncodeOptions& options) {
  // When the file outgrows its buffer, it is copied to one twice as large.
  const int64_t common =
      (1 << 20) + 2 * MaxEncodedBytes(tensor, options) + 2 * ProfileBytes(tensor, options);
  const Encoder& encoder = *options.format.encoder;
  const int64_t per_pixel = encoder.working_bytes_per_pixel +
                            (ChannelsOf(tensor) % 2 == 0 ? encoder.working_bytes_per_alpha : 0);
  return common + encoder.working_rows * RowBytes(tensor) + per_pixel * PaddedPixels(tensor);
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
    return options.format.encoder->encode(picture);
  });
}

}  // namespace halfpixel::codec
