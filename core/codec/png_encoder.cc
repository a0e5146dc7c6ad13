// PNG, by libpng.
#include <zlib.h>

#include <bit>
#include <exception>

#include "core/codec/bytes.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"
#include "core/codec/png_errors.h"

namespace halfpixel::codec {
namespace {

bool TryAppend(std::string& file, std::string_view bytes) try {
  file += bytes;
  return true;
} catch (const std::exception&) {
  return false;
}

void OnWrite(png_structp png, png_bytep data, size_t size) {
  if (!TryAppend(*static_cast<std::string*>(png_get_io_ptr(png)), View(data, size))) {
    png_error(png, "out of memory");
  }
}

// Made here because png_set_iCCP rejects some profiles that cameras and Photoshop write.
std::string IccChunk(std::string_view profile) {
  if (profile.empty()) return {};
  std::string chunk("ICC Profile\0\0", 13);  // A name, its end, and the compression method.
  const size_t offset = chunk.size();
  uLongf size = compressBound(profile.size());
  chunk.resize(offset + size);
  auto* out = reinterpret_cast<Bytef*>(&chunk[offset]);
  if (compress(out, &size, Unsigned(profile), profile.size()) != Z_OK) throw std::bad_alloc();
  chunk.resize(offset + size);
  return chunk;
}

int ColorType(const PixelLayout& layout) {
  if (layout.model == Model::kPalette) return PNG_COLOR_TYPE_PALETTE;
  return (layout.model == Model::kRgb ? PNG_COLOR_MASK_COLOR : 0) |
         (layout.has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
}

void SetPalette(const Palette& palette, png_structp png, png_infop info) {
  png_color colors[256] = {};
  png_byte alphas[256] = {};
  int alpha_count = 0;
  const auto count = static_cast<int>(palette.size());
  for (int i = 0; i < count; ++i) {
    colors[i] = {palette[i][0], palette[i][1], palette[i][2]};
    alphas[i] = palette[i][3];
    if (alphas[i] != 255) alpha_count = i + 1;
  }
  png_set_PLTE(png, info, colors, count);
  if (alpha_count > 0) png_set_tRNS(png, info, alphas, alpha_count, nullptr);
}

void Write(const Picture& picture, std::string_view icc_chunk, png_structp png, png_infop info) {
  png_set_IHDR(png, info, picture.width, picture.height,
               picture.layout.dtype == DType::kUint16 ? 16 : 8, ColorType(picture.layout),
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (picture.layout.model == Model::kPalette) SetPalette(picture.palette, png, info);
  png_write_info_before_PLTE(png, info);
  if (!icc_chunk.empty()) {
    png_write_chunk(png, Unsigned("iCCP"), Unsigned(icc_chunk), icc_chunk.size());
  }
  png_write_info(png, info);
  if (std::endian::native == std::endian::little) png_set_swap(png);
  for (int64_t y = 0; y < picture.height; ++y) {
    png_write_row(png, picture.pixels + y * picture.row_bytes());
  }
  png_write_end(png, nullptr);
}

StatusOr<std::string> EncodePng(const Picture& picture) {
  const std::string icc_chunk = IccChunk(picture.icc_profile);
  std::string file;
  PngErrors errors;
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, &errors, PngErrors::OnError,
                                            PngErrors::OnWarning);
  png_infop info = png_create_info_struct(png);
  const bool succeeded = info != nullptr && RunUnlessJump(errors.jump, [&] {
                           png_set_write_fn(png, &file, OnWrite, [](png_structp) {});
                           Write(picture, icc_chunk, png, info);
                         });
  png_destroy_write_struct(&png, &info);
  if (!succeeded) return Internal("output: cannot write the PNG: ", errors.message);
  return file;
}

}  // namespace

extern constinit const Encoder kPngEncoder = {
    .encode = EncodePng,
    .holds_type = [](DType dtype) { return dtype == DType::kUint8 || dtype == DType::kUint16; },
    .max_side = 1'000'000,  // The most that libpng reads by default.
    .working_rows = 8,
};

}  // namespace halfpixel::codec
