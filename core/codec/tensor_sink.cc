#include "core/codec/tensor_sink.h"

#include <algorithm>

#include "core/base/errors.h"
#include "core/codec/orientation.h"

namespace halfpixel::codec {
namespace {

bool DecodesInPlace(const Header& header, const PixelLayout& layout) {
  return header.layout == layout && header.orientation == 1;
}

}  // namespace

int64_t TensorSink::WorkingBytes(const Header& header, const PixelLayout& layout) {
  if (DecodesInPlace(header, layout)) return 0;
  return header.width * (std::min(header.band_rows, header.height) * header.layout.bytes() +
                         std::min(kBandRows, header.height) * layout.bytes());
}

uint8_t* TensorSink::Reserve(int64_t rows) {
  reserved_rows_ = rows;
  if (DecodesInPlace(header_, layout_)) return UprightRow(next_row_);
  band_.resize(rows * header_.width * header_.layout.bytes());
  return band_.data();
}

Status TensorSink::Commit() {
  if (!DecodesInPlace(header_, layout_)) {
    for (int64_t y = 0; y < reserved_rows_; y += kBandRows) {
      if (y > 0) HP_RETURN_IF_ERROR(KeepGoing());
      Place(band_.data() + y * header_.width * header_.layout.bytes(), next_row_ + y,
            std::min(kBandRows, reserved_rows_ - y));
    }
  }
  next_row_ += reserved_rows_;
  return KeepGoing();
}

void TensorSink::Place(const uint8_t* rows, int64_t first, int64_t count) {
  const int64_t pixels = count * header_.width;
  if (header_.orientation == 1) {
    return converter_.Convert(rows, pixels, UprightRow(first));
  }
  if (header_.layout != layout_) {
    converted_.resize(pixels * layout_.bytes());
    converter_.Convert(rows, pixels, converted_.data());
    rows = converted_.data();
  }
  OrientRows({header_.width, header_.height, layout_.bytes(), header_.orientation}, rows, first,
             count, tensor_);
}

}  // namespace halfpixel::codec
