// Image headers, EXIF and decoding. An input is a file, and then a byte that picks the options.
#include <zlib.h>

#include <algorithm>
#include <span>
#include <vector>

#include "core/base/errors.h"
#include "server/codec/codec.h"
#include "tests/fuzz/fuzz.h"

namespace halfpixel::fuzz {
namespace {

constexpr int64_t kMaxPixelBytes = 1 << 20;
constexpr int64_t kMaxWorkingBytes = 32 << 20;

codec::DecodeOptions OptionsOf(uint8_t bits) {
  return {.color = static_cast<codec::Color>((bits & 7) % 5),
          .ignore_orientation = (bits & 8) != 0,
          .allow_truncated = (bits & 16) != 0,
          .jpeg_scale_denominator = 1 << (bits >> 6)};
}

// Otherwise nearly every change to a PNG would end at the same checksum error.
void RepairPngChecksums(std::vector<uint8_t>& file) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFramingBytes = 12;  // Length, type and checksum.
  for (size_t at = kSignatureBytes; at + kFramingBytes <= file.size();) {
    size_t length = 0;
    for (size_t i = 0; i < 4; ++i) length = length << 8 | file[at + i];
    if (length > file.size() - at - kFramingBytes) return;
    uLong checksum = crc32(0, &file[at + 4], length + 4);
    at += kFramingBytes + length;
    for (size_t i = 1; i <= 4; ++i, checksum >>= 8) file[at - i] = checksum & 0xff;
  }
}

// Reads the middle columns of some rows, so that the decoder skips parts on every side.
Status ReadWindow(RowSource& rows, const Shape& shape, const std::vector<uint8_t>* expected) {
  const int64_t begin = shape[1] / 3;
  const int64_t end = shape[1] - shape[1] / 4;
  HP_RETURN_IF_ERROR(rows.Start(begin, end));
  std::vector<uint8_t> row(shape[1] * shape[2]);
  for (int64_t y = shape[0] / 4; y < shape[0] - shape[0] / 8; y += 1 + y % 3 * (y % 11)) {
    HP_RETURN_IF_ERROR(rows.Read(y, std::as_writable_bytes(std::span(row))));
    Require(expected == nullptr ||
                std::equal(row.data() + begin * shape[2], row.data() + end * shape[2],
                           expected->data() + (y * shape[1] + begin) * shape[2]),
            "a window has the whole picture's pixels");
  }
  return {};
}

void Check(std::string_view file, const codec::DecodeOptions& options) {
  codec::SniffUnsupported(file);
  const StatusOr<codec::ImageInfo> info = codec::Probe(file, options);
  if (!info.ok()) return RequireRefusal(info.status());
  const Shape& shape = info->tensor.shape;
  Require(shape.size() == 3 && shape[0] > 0 && shape[1] > 0 && shape[2] > 0, "a picture's shape");
  Require(shape[0] * shape[1] <= options.limits.max_pixels, "the limit on pixels");
  Require(info->orientation >= 1 && info->orientation <= 8, "a known orientation");

  const int64_t size = *ByteSize(info->tensor);
  if (size > kMaxPixelBytes || info->working_bytes > kMaxWorkingBytes) return;
  std::vector<uint8_t> over_zeros(size, 0);
  const Status status = codec::Decode(file, options, over_zeros.data(), size);
  if (info->gives_rows) {
    const Status by_rows = codec::DecodeRows(file, options, [&](RowSource& rows) {
      return ReadWindow(rows, shape, status.ok() ? &over_zeros : nullptr);
    });
    Require(by_rows.ok() == status.ok(), "a window fails when the whole picture does");
  }
  if (!status.ok()) return RequireRefusal(status);
  // Buffers are pooled, so a pixel left unwritten would show another caller's picture.
  std::vector<uint8_t> over_ones(size, 0xff);
  RequireOk(codec::Decode(file, options, over_ones.data(), size));
  Require(over_zeros == over_ones, "every pixel is written, and the same each time");
}

}  // namespace
}  // namespace halfpixel::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace halfpixel;
  if (size == 0) return 0;
  std::vector<uint8_t> bytes(data, data + size - 1);
  const std::string_view file = fuzz::AsText(bytes.data(), bytes.size());
  if (codec::Sniff(file) == codec::Format::kPng) fuzz::RepairPngChecksums(bytes);
  fuzz::Check(file, fuzz::OptionsOf(data[size - 1]));
  return 0;
}
