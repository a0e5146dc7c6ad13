#include "server/codec/color.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

#include "server/codec/errors.h"

namespace halfpixel::codec {
namespace {

using Rgb = std::array<uint8_t, 3>;

template <typename T>
uint8_t ToByte(T sample) {
  if constexpr (std::is_floating_point_v<T>) {
    if (!(sample > 0)) return 0;  // NaN too.
    return static_cast<uint8_t>(std::lrint(std::min<double>(sample, 1) * 255));
  } else {
    return sample >> (8 * (sizeof(T) - 1));  // The high byte, as libpng, Pillow and libvips take.
  }
}

// ITU-R 601 in Pillow's fixed point.
uint8_t Luma(Rgb rgb) { return (rgb[0] * 19595 + rgb[1] * 38470 + rgb[2] * 7471 + 0x8000) >> 16; }

// Pillow's formula: no colour management.
template <typename T>
T LightThroughInk(T ink, T black) {
  constexpr uint32_t kMax = std::numeric_limits<T>::max();
  const uint32_t light = kMax - black;
  return light - (ink * light + kMax / 2) / kMax;
}

// Writes 8-bit grey, RGB or BGR. `read(i)` gives pixel i.
template <typename Read>
void WriteBytes(const Read& read, int64_t count, Model to, uint8_t* out) {
  if (to == Model::kGray) {
    for (int64_t i = 0; i < count; ++i) out[i] = Luma(read(i));
    return;
  }
  const int red = to == Model::kBgr ? 2 : 0;
  for (int64_t i = 0; i < count; ++i, out += 3) {
    const Rgb rgb = read(i);
    out[red] = rgb[0];
    out[1] = rgb[1];
    out[2 - red] = rgb[2];
  }
}

template <typename T>
void FromSamples(const PixelLayout& from, const void* samples, int64_t count, Model to, void* out) {
  const int64_t step = from.channels;
  const int green = from.model == Model::kGray ? 0 : 1;
  const int red = from.model == Model::kBgr ? 2 : 0;
  const int blue = from.model == Model::kRgb ? 2 : 0;
  const auto read = [=](int64_t i) {
    const T* pixel = static_cast<const T*>(samples) + i * step;
    return Rgb{ToByte(pixel[red]), ToByte(pixel[green]), ToByte(pixel[blue])};
  };
  WriteBytes(read, count, to, static_cast<uint8_t*>(out));
}

template <typename T>
void FromCmyk(const PixelLayout& from, const T* in, int64_t count, const PixelLayout& to,
              void* out) {
  const int64_t step = from.channels;
  const auto light = [=](int64_t i, int channel) {
    return LightThroughInk(in[i * step + channel], in[i * step + 3]);
  };
  if (to.dtype == DType::kUint8 && !to.has_alpha) {
    const auto read = [=](int64_t i) {
      return Rgb{ToByte(light(i, 0)), ToByte(light(i, 1)), ToByte(light(i, 2))};
    };
    return WriteBytes(read, count, to.model, static_cast<uint8_t*>(out));
  }
  T* pixel = static_cast<T*>(out);
  for (int64_t i = 0; i < count; ++i, pixel += to.channels) {
    for (int channel = 0; channel < 3; ++channel) pixel[channel] = light(i, channel);
    if (to.has_alpha) pixel[3] = in[i * step + 4];
  }
}

void FromPalette(const Palette& palette, const uint8_t* in, int64_t count, const PixelLayout& to,
                 uint8_t* out) {
  std::array<Palette::value_type, 256> table;
  table.fill({0, 0, 0, 255});
  std::copy_n(palette.begin(), std::min(palette.size(), table.size()), table.begin());
  if (to.has_alpha) {
    for (int64_t i = 0; i < count; ++i) std::memcpy(out + 4 * i, table[in[i]].data(), 4);
    return;
  }
  const auto read = [&](int64_t i) {
    const auto& entry = table[in[i]];
    return Rgb{entry[0], entry[1], entry[2]};
  };
  WriteBytes(read, count, to.model, out);
}

PixelLayout KeptLayout(const PixelLayout& from) {
  if (from.model == Model::kGray || from.model == Model::kRgb) return from;
  return LayoutOfChannels(from.has_alpha ? 4 : 3, from.dtype);
}

bool KeepsChannels(Color color) { return color == Color::kKeep || color == Color::kIndices; }

StatusOr<PixelLayout> LayoutOfTensor(const TensorInfo& tensor) {
  const size_t rank = tensor.shape.size();
  const int64_t channels = rank == 3 ? tensor.shape[2] : 1;
  if ((rank != 2 && rank != 3) || channels < 1 || channels > 4) {
    return InvalidRecipe("decode.color: needs a picture [H, W] or [H, W, C] of 1 to 4 channels, ",
                         "but the shape is ", ShapeText(tensor.shape));
  }
  return LayoutOfChannels(static_cast<int>(channels), tensor.dtype);
}

}  // namespace

PixelLayout LayoutOfChannels(int channels, DType dtype) {
  return {channels < 3 ? Model::kGray : Model::kRgb, channels, channels == 2 || channels == 4,
          dtype};
}

StatusOr<PixelLayout> ConvertedLayout(const PixelLayout& from, Color color) {
  if (color == Color::kIndices && from.model == Model::kPalette) return from;
  if (KeepsChannels(color)) return KeptLayout(from);
  if (from.dtype != DType::kUint8 && from.dtype != DType::kUint16 &&
      from.dtype != DType::kFloat32 && from.dtype != DType::kFloat64) {
    return InvalidRecipe("decode.color: rgb, bgr and gray take uint8, uint16, float32 or float64 ",
                         "samples, not ", DTypeName(from.dtype), "; use keep");
  }
  if (color == Color::kGray) return PixelLayout{Model::kGray, 1};
  return PixelLayout{color == Color::kBgr ? Model::kBgr : Model::kRgb, 3};
}

void ConvertPixels(const PixelLayout& from, const Palette& palette, const void* in, int64_t count,
                   const PixelLayout& to, void* out) {
  const bool is_16_bit = from.dtype == DType::kUint16;
  if (from == to) {
    std::memcpy(out, in, count * from.bytes());
  } else if (from.model == Model::kPalette) {
    FromPalette(palette, static_cast<const uint8_t*>(in), count, to, static_cast<uint8_t*>(out));
  } else if (from.model == Model::kCmyk && is_16_bit) {
    FromCmyk(from, static_cast<const uint16_t*>(in), count, to, out);
  } else if (from.model == Model::kCmyk) {
    FromCmyk(from, static_cast<const uint8_t*>(in), count, to, out);
  } else if (is_16_bit) {
    FromSamples<uint16_t>(from, in, count, to.model, out);
  } else if (from.dtype == DType::kFloat32) {
    FromSamples<float>(from, in, count, to.model, out);
  } else if (from.dtype == DType::kFloat64) {
    FromSamples<double>(from, in, count, to.model, out);
  } else {
    FromSamples<uint8_t>(from, in, count, to.model, out);
  }
}

StatusOr<TensorInfo> ConvertedColorInfo(const TensorInfo& tensor, Color color) {
  if (KeepsChannels(color)) return tensor;
  HP_ASSIGN_OR_RETURN(const PixelLayout from, LayoutOfTensor(tensor));
  HP_ASSIGN_OR_RETURN(const PixelLayout to, ConvertedLayout(from, color));
  return TensorInfo{to.dtype, {tensor.shape[0], tensor.shape[1], to.channels}};
}

Status ConvertColor(const TensorInfo& tensor, const void* pixels, Color color, void* converted) {
  HP_ASSIGN_OR_RETURN(const int64_t bytes, ByteSize(tensor));
  if (bytes == 0) return {};
  if (KeepsChannels(color)) {
    std::memcpy(converted, pixels, bytes);
    return {};
  }
  HP_ASSIGN_OR_RETURN(const PixelLayout from, LayoutOfTensor(tensor));
  HP_ASSIGN_OR_RETURN(const PixelLayout to, ConvertedLayout(from, color));
  ConvertPixels(from, {}, pixels, bytes / from.bytes(), to, converted);
  return {};
}

}  // namespace halfpixel::codec
