// Deflated TIFF, by libtiff.
#include <algorithm>
#include <array>
#include <vector>

#include "core/codec/encoder.h"
#include "core/codec/errors.h"
#include "core/codec/tiff_file.h"

namespace halfpixel::codec {
namespace {

constexpr int64_t kStripBytes = 64 << 10;
constexpr int64_t kBigTiffFromBytes = int64_t{3} << 30;  // Plain TIFF's offsets end at 4 GiB.

const TiffSampleType* FindSampleType(DType dtype) {
  for (const TiffSampleType& type : kTiffSampleTypes) {
    if (type.dtype == dtype) return &type;
  }
  return nullptr;
}

void SetPalette(const Palette& palette, TIFF* tiff) {
  std::array<std::array<uint16_t, 256>, 3> map = {};
  for (size_t i = 0; i < palette.size(); ++i) {
    for (size_t c = 0; c < map.size(); ++c) map[c][i] = palette[i][c] * 257;
  }
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE);
  TIFFSetField(tiff, TIFFTAG_COLORMAP, map[0].data(), map[1].data(), map[2].data());
}

void SetChannels(const PixelLayout& layout, TIFF* tiff) {
  const bool is_rgb = layout.model == Model::kRgb;
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, is_rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK);
  const std::vector<uint16_t> extras(
      layout.channels - (is_rgb ? 3 : 1),
      layout.has_alpha ? EXTRASAMPLE_UNASSALPHA : EXTRASAMPLE_UNSPECIFIED);
  if (!extras.empty()) {
    TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, static_cast<int>(extras.size()), extras.data());
  }
}

void SetTags(const Picture& picture, int64_t strip_rows, TIFF* tiff) {
  const TiffSampleType& type = *FindSampleType(picture.layout.dtype);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, static_cast<uint32_t>(picture.width));
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, static_cast<uint32_t>(picture.height));
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, static_cast<uint32_t>(strip_rows));
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, picture.layout.channels);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, type.bits);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, type.format);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_ADOBE_DEFLATE);
  if (picture.layout.model == Model::kPalette) {
    SetPalette(picture.palette, tiff);
  } else {
    SetChannels(picture.layout, tiff);
    if (type.format == SAMPLEFORMAT_UINT && type.bits <= 16) {
      TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL);
    }
  }
  if (!picture.icc_profile.empty()) {
    TIFFSetField(tiff, TIFFTAG_ICCPROFILE, static_cast<uint32_t>(picture.icc_profile.size()),
                 picture.icc_profile.data());
  }
}

bool WriteStrips(const Picture& picture, int64_t strip_rows, TIFF* tiff) {
  std::vector<uint8_t> strip;  // libtiff may change what it is given.
  for (int64_t y = 0; y < picture.height; y += strip_rows) {
    const uint8_t* first = picture.pixels + y * picture.row_bytes();
    const int64_t size = std::min(strip_rows, picture.height - y) * picture.row_bytes();
    strip.assign(first, first + size);
    if (TIFFWriteEncodedStrip(tiff, y / strip_rows, strip.data(), size) < 0) return false;
  }
  return true;
}

StatusOr<std::string> EncodeTiff(const Picture& picture) {
  const auto strip_rows = std::clamp<int64_t>(kStripBytes / picture.row_bytes(), 1, picture.height);
  TiffFile file;
  if (file.OpenToWrite(picture.bytes() >= kBigTiffFromBytes)) {
    SetTags(picture, strip_rows, file.get());
    if (WriteStrips(picture, strip_rows, file.get())) {
      std::optional<std::string> bytes = file.Finish();
      if (bytes && *file.complaint() == '\0') return *std::move(bytes);
    }
  }
  return Internal("output: cannot write the TIFF: ", file.complaint());
}

}  // namespace

extern constinit const Encoder kTiffEncoder = {
    .encode = EncodeTiff,
    .holds_type = [](DType dtype) { return FindSampleType(dtype) != nullptr; },
    .max_side = 2'147'483'647,
    .max_channels = 65'535,
    .working_rows = 8,
};

}  // namespace halfpixel::codec
