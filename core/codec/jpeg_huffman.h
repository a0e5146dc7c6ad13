// The Huffman decoding of a sequential JPEG's blocks (T.81, annex F.2.2), which is most of the time
// of a decode. One look-up gives up to two coefficients with their values.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "core/codec/jpeg_bits.h"

namespace halfpixel::codec {

// Where each place of the zigzag lies in a block. Those beyond its end lead to the DC value, which
// is written last: so the end of a block needs no branch of its own.
inline constexpr std::array<uint8_t, 256> kNaturalOrder = [] {
  std::array<uint8_t, 256> order{};
  int place = 0;
  for (int diagonal = 0; diagonal < 15; ++diagonal) {
    for (int i = std::max(0, diagonal - 7); i <= std::min(diagonal, 7); ++i) {
      const int row = diagonal % 2 == 1 ? i : diagonal - i;
      order[place++] = 8 * row + diagonal - row;
    }
  }
  return order;
}();

class HuffmanTable {
 public:
  enum class Kind { kDc, kAc };

  // The two lists of a DHT segment, already checked: how many codes have 1 to 16 bits, and their
  // symbols, which must outlive the table.
  HuffmanTable(Kind kind, std::span<const uint8_t, 16> counts, const uint8_t* symbols);

  // Reads a block into 64 zeros, in natural order, and updates `prediction`, its DC value. Returns
  // false for an unknown code or a run beyond the block's end.
  friend bool ReadBlock(const HuffmanTable& dc, const HuffmanTable& ac, JpegBits::Cursor& cursor,
                        int16_t& prediction, int16_t* block);

 private:
  static constexpr int kLookupBits = 11;

  // Two coefficients, each so many places after the one before. A lone one is given twice, with a
  // second step of 0.
  struct Entry {
    uint8_t bits;  // Of codes and values together; 0 if the first does not fit in a look-up.
    uint8_t first_bits;
    uint8_t first_step;
    uint8_t second_step;
    int16_t first_value;
    int16_t second_value;
  };

  // The first coefficient in `window`, whose code has at least `length` bits. It has no bits if
  // the code is unknown.
  Entry Search(uint64_t window, int length) const;

  void AddSecondCoefficients();

  const uint8_t* symbols_;
  std::array<int32_t, 17> end_code_;       // By length: one more than the last code.
  std::array<int32_t, 17> symbol_offset_;  // By length: from a code to its place in `symbols_`.
  std::array<Entry, 1 << kLookupBits> entries_;
};

}  // namespace halfpixel::codec
