// Baseline JPEG with halved chroma, by libjpeg-turbo: Pillow's default settings.
#include <exception>
#include <utility>

#include "core/codec/bytes.h"
#include "core/codec/encoder.h"
#include "core/codec/errors.h"
#include "core/codec/jpeg_errors.h"

namespace halfpixel::codec {
namespace {

// Writes straight into the string that is returned.
struct StringDestination : jpeg_destination_mgr {
  StringDestination() : jpeg_destination_mgr() {
    init_destination = [](j_compress_ptr info) { Grow(info); };
    empty_output_buffer = Grow;
    term_destination = [](j_compress_ptr) {};
  }

  static boolean Grow(j_compress_ptr info) {
    if (!static_cast<StringDestination*>(info->dest)->TryGrow()) {
      ERREXIT1(info, JERR_OUT_OF_MEMORY, 0);
    }
    return TRUE;
  }

  bool TryGrow() try {
    constexpr size_t kStepBytes = 16 << 10;  // The string's capacity still grows geometrically.
    file.resize(file.size() + kStepBytes);
    next_output_byte = reinterpret_cast<JOCTET*>(&file[file.size() - kStepBytes]);
    free_in_buffer = kStepBytes;
    return true;
  } catch (const std::exception&) {
    return false;
  }

  std::string file;
};

void Compress(const Picture& picture, jpeg_compress_struct& info) {
  info.image_width = picture.width;
  info.image_height = picture.height;
  info.input_components = picture.layout.channels;
  info.in_color_space = picture.layout.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&info);
  jpeg_set_quality(&info, picture.quality, /*force_baseline=*/TRUE);
  jpeg_start_compress(&info, TRUE);
  if (!picture.icc_profile.empty()) {
    jpeg_write_icc_profile(&info, Unsigned(picture.icc_profile), picture.icc_profile.size());
  }
  for (int64_t y = 0; y < picture.height; ++y) {
    auto* row = const_cast<JSAMPROW>(picture.pixels + y * picture.row_bytes());
    jpeg_write_scanlines(&info, &row, 1);
  }
  jpeg_finish_compress(&info);
}

StatusOr<std::string> EncodeJpeg(const Picture& picture) {
  JpegErrors errors;
  StringDestination destination;
  jpeg_compress_struct info = {.err = &errors};
  const bool succeeded = RunUnlessJump(errors.jump, [&] {
    jpeg_create_compress(&info);
    info.dest = &destination;
    Compress(picture, info);
  });
  jpeg_destroy_compress(&info);
  if (!succeeded) return Internal("output: cannot write the JPEG: ", errors.LastMessage());
  destination.file.resize(destination.file.size() - destination.free_in_buffer);
  return std::move(destination.file);
}

}  // namespace

extern constinit const Encoder kJpegEncoder = {
    .encode = EncodeJpeg,
    .is_lossy = true,
    .holds_alpha = false,
    .max_side = 65'500,
    .max_profile_bytes = int64_t{255} * 65'519,
    .working_rows = 32,
};

}  // namespace halfpixel::codec
