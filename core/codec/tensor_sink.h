#pragma once

#include <cstdint>
#include <vector>

#include "core/codec/decoder.h"

namespace halfpixel::codec {

// Converts and orients a decoder's rows into a whole tensor, a band at a time. Rows that need
// neither are decoded in place. Its arguments must outlive it.
class TensorSink final : public RowSink {
 public:
  TensorSink(const Header& header, const PixelLayout& layout, PixelConverter& converter,
             void* tensor, const Checkpoint& checkpoint)
      : header_(header),
        layout_(layout),
        converter_(converter),
        tensor_(static_cast<uint8_t*>(tensor)),
        checkpoint_(checkpoint) {}

  // The most that such a sink allocates.
  static int64_t WorkingBytes(const Header& header, const PixelLayout& layout);

  uint8_t* Reserve(int64_t rows) override;
  Status Commit() override;
  Status KeepGoing() override { return checkpoint_ ? checkpoint_() : Status(); }

 private:
  void Place(const uint8_t* rows, int64_t first, int64_t count);
  uint8_t* UprightRow(int64_t y) const { return tensor_ + y * header_.width * layout_.bytes(); }

  const Header& header_;
  const PixelLayout& layout_;
  PixelConverter& converter_;
  uint8_t* tensor_;
  const Checkpoint& checkpoint_;
  int64_t next_row_ = 0;
  int64_t reserved_rows_ = 0;
  std::vector<uint8_t> band_;
  std::vector<uint8_t> converted_;
};

}  // namespace halfpixel::codec
