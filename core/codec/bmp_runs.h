// BMP's run-length coding of 4- and 8-bit indices.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/codec/decoder.h"

namespace halfpixel::codec {

struct BmpIndices {
  uint8_t* first_row;  // In the file's order.
  int64_t row_step;
  int64_t width;
  int64_t height;
};

enum class BmpRuns {
  kWhole,
  kEndMarkedEarly,  // Before the last row, which the format allows.
  kTruncated,
  kOverlong,  // A run went beyond its row and the row's padding, and was clipped.
};

// Leaves alone the pixels that the runs skip. Fails only if the sink says to stop.
StatusOr<BmpRuns> ReadBmpRuns(std::string_view data, int bits, const BmpIndices& out,
                              RowSink& sink);

}  // namespace halfpixel::codec
