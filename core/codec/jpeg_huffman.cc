#include "core/codec/jpeg_huffman.h"

#include <algorithm>

namespace halfpixel::codec {
namespace {

constexpr int kMaxCodeBits = 16;
constexpr unsigned kLastPlace = 63;
constexpr unsigned kEndOfBlockStep = 128;  // Further than any runs can reach.

// The top `size` bits as a coefficient: negative ones start with a zero.
int16_t Value(uint64_t window, int size) {
  const auto bits = static_cast<int>(window >> 1 >> (63 - size));
  const int negative = static_cast<int>(window >> 63) - 1;
  return static_cast<int16_t>(bits - (negative & ((1 << size) - 1)));
}

}  // namespace

inline HuffmanTable::Entry HuffmanTable::Search(uint64_t window, int length) const {
  const auto code = [&] { return static_cast<int32_t>(window >> (64 - length)); };
  while (length <= kMaxCodeBits && code() >= end_code_[length]) ++length;
  if (length > kMaxCodeBits) return {};
  const int symbol = symbols_[code() + symbol_offset_[length]];
  const int zeros = symbol >> 4;
  const int size = symbol & 15;
  const auto bits = static_cast<uint8_t>(length + size);
  const auto step = static_cast<uint8_t>(size == 0 && zeros < 15 ? kEndOfBlockStep : zeros + 1);
  const int16_t value = Value(window << length, size);
  return {bits, bits, step, 0, value, value};
}

HuffmanTable::HuffmanTable(Kind kind, std::span<const uint8_t, 16> counts, const uint8_t* symbols)
    : symbols_(symbols) {
  for (int length = 1, code = 0, symbol = 0; length <= kMaxCodeBits; ++length, code *= 2) {
    symbol_offset_[length] = symbol - code;
    symbol += counts[length - 1];
    code += counts[length - 1];
    end_code_[length] = code;
  }
  // Codes grow longer as they grow in value. An entry too long for the table keeps in `first_bits`
  // where a search may start.
  int length = 1;
  for (size_t index = 0; index < entries_.size();) {
    while (length <= kLookupBits &&
           index >> (kLookupBits - length) >= static_cast<size_t>(end_code_[length])) {
      ++length;
    }
    Entry entry = Search(uint64_t{index} << (64 - kLookupBits), length);
    const bool fits = entry.bits != 0 && entry.bits <= kLookupBits;
    if (!fits) entry = {.first_bits = static_cast<uint8_t>(length)};
    const size_t count = fits ? size_t{1} << (kLookupBits - entry.bits) : 1;
    std::fill_n(&entries_[index], count, entry);
    index += count;
  }
  if (kind == Kind::kAc) AddSecondCoefficients();
}

void HuffmanTable::AddSecondCoefficients() {
  for (size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    if (entry.bits == 0 || entry.first_step == kEndOfBlockStep) continue;
    const Entry& next = entries_[(index << entry.bits) % entries_.size()];
    if (next.bits == 0 || entry.bits + next.first_bits > kLookupBits) continue;
    entry.bits += next.first_bits;
    entry.second_step = next.first_step;
    entry.second_value = next.first_value;
  }
}

bool ReadBlock(const HuffmanTable& dc, const HuffmanTable& ac, JpegBits::Cursor& cursor,
               int16_t& prediction, int16_t* block) {
  using Entry = HuffmanTable::Entry;
  constexpr int kIndexShift = 64 - HuffmanTable::kLookupBits;
  JpegBits::Cursor at = cursor;
  uint64_t window = at.Window();
  Entry found;
  const Entry* entry = &dc.entries_[window >> kIndexShift];
  if (entry->bits == 0) {
    found = dc.Search(window, entry->first_bits);
    if (found.bits == 0) return false;
    entry = &found;
  }
  prediction = static_cast<int16_t>(prediction + entry->first_value);

  unsigned place = 0;
  do {
    // The index comes from the old window, so that the look-up need not wait for the new one.
    at.position += entry->bits;
    entry = &ac.entries_[window << entry->bits >> kIndexShift];
    window = at.Window();
    if (entry->bits == 0) [[unlikely]] {
      found = ac.Search(window, entry->first_bits);
      if (found.bits == 0) return false;
      entry = &found;
    }
    place += entry->first_step;
    block[kNaturalOrder[place]] = entry->first_value;
    place += entry->second_step;
    block[kNaturalOrder[place]] = entry->second_value;
  } while (place < kLastPlace);

  // If the first coefficient filled the block, the second was the next block's bits, misread.
  const unsigned first_place = place - entry->second_step;
  const bool ended_at_first = first_place >= kLastPlace;
  if (ended_at_first) place = first_place;
  cursor.position = at.position + (ended_at_first ? entry->first_bits : entry->bits);
  block[0] = prediction;
  return place == kLastPlace || place >= kEndOfBlockStep;
}

}  // namespace halfpixel::codec
