#include "core/codec/jpeg_hook.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/codec/bytes.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"

namespace halfpixel::codec {
namespace {

// How `struct jpeg_entropy_decoder` starts in the source of libjpeg-turbo 2 and 3.
struct EntropyDecoderStart {
  void (*start_pass)(j_decompress_ptr);
  McuReader decode_mcu;
};

#if LIBJPEG_TURBO_VERSION_NUMBER >= 2000000 && LIBJPEG_TURBO_VERSION_NUMBER < 4000000
constexpr bool kIsKnownVersion = true;
#else
constexpr bool kIsKnownVersion = false;
#endif

// Decodes a white picture with a reader that reads nothing. If that has really replaced libjpeg's,
// it is called once for each block, and the blocks stay zero, which is grey.
bool PassesTrial() {
  constexpr int kBlocks = 3;
  std::array<uint8_t, size_t{kBlocks} * DCTSIZE> row;
  row.fill(255);
  const StatusOr<std::string> file = Format::kJpeg.encoder->encode(
      {std::ssize(row), 1, {Model::kGray, 1}, row.data(), /*quality=*/100});
  if (!file.ok()) return false;

  int calls = 0;
  JpegErrors errors;
  jpeg_decompress_struct info = {.err = &errors, .client_data = &calls};
  const bool decoded = RunUnlessJump(errors.jump, [&] {
    jpeg_create_decompress(&info);
    jpeg_mem_src(&info, Unsigned(*file), file->size());
    jpeg_read_header(&info, TRUE);
    jpeg_start_decompress(&info);
    ReplaceMcuReader(info, [](j_decompress_ptr self, JBLOCKROW*) -> boolean {
      ++*static_cast<int*>(self->client_data);
      return TRUE;
    });
    JSAMPROW rows = row.data();
    jpeg_read_scanlines(&info, &rows, 1);
  });
  jpeg_destroy_decompress(&info);
  return decoded && calls == kBlocks && std::ranges::count(row, CENTERJSAMPLE) == std::ssize(row);
}

}  // namespace

bool CanReplaceMcuReader() {
  static const bool can = kIsKnownVersion && PassesTrial();
  return can;
}

McuReader ReplaceMcuReader(jpeg_decompress_struct& info, McuReader reader) {
  return std::exchange(reinterpret_cast<EntropyDecoderStart*>(info.entropy)->decode_mcu, reader);
}

}  // namespace halfpixel::codec
