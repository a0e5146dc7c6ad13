#include "core/codec/bmp_runs.h"

#include <algorithm>

#include "core/codec/bytes.h"
#include "core/codec/errors.h"

namespace halfpixel::codec {

StatusOr<BmpRuns> ReadBmpRuns(std::string_view data, int bits, const BmpIndices& out,
                              RowSink& sink) {
  enum Escape : uint8_t { kEndOfRow, kEndOfBitmap, kMove };
  constexpr int64_t kCodesBetweenPolls = 4096;
  // ImageMagick codes each row's padding too, as if the row were not compressed.
  const int64_t padded_width = (out.width * bits + 31) / 32 * 32 / bits;
  int64_t x = 0;
  int64_t y = 0;
  bool is_overlong = false;
  // Writes `count` indices from `bytes`, or with a step of 0 from its first byte again and again.
  const auto write = [&](const uint8_t* bytes, int64_t step, int64_t count) {
    uint8_t* row = out.first_row + y * out.row_step;
    for (int64_t i = 0; i < std::min(count, out.width - x); ++i) {
      row[x + i] = bits == 8 ? bytes[i * step] : bytes[i / 2 * step] >> (i % 2 == 0 ? 4 : 0) & 15;
    }
    x += count;
    is_overlong |= x > padded_width;
  };

  for (int64_t codes = 1; y < out.height - 1 || (y < out.height && x < out.width); ++codes) {
    if (codes % kCodesBetweenPolls == 0) HP_RETURN_IF_ERROR(sink.KeepGoing());
    if (data.size() < 2) return BmpRuns::kTruncated;
    const uint8_t* code = Unsigned(data);
    data.remove_prefix(2);
    if (code[0] > 0) {
      write(code + 1, 0, code[0]);
    } else if (code[1] == kEndOfRow) {
      x = 0;
      ++y;
    } else if (code[1] == kEndOfBitmap) {
      if (y < out.height - 1 && !is_overlong) return BmpRuns::kEndMarkedEarly;
      break;
    } else if (code[1] == kMove) {
      if (data.size() < 2) return BmpRuns::kTruncated;
      x += code[2];
      y += code[3];
      data.remove_prefix(2);
    } else {
      const int64_t count = std::min<int64_t>(code[1], std::ssize(data) * 8 / bits);
      write(code + 2, 1, count);
      data = Slice(data, (count * bits + 15) / 16 * 2);
    }
  }
  return is_overlong ? BmpRuns::kOverlong : BmpRuns::kWhole;
}

}  // namespace halfpixel::codec
