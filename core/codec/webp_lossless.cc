#include "core/codec/webp_lossless.h"

#include <algorithm>
#include <array>
#include <span>
#include <vector>

namespace halfpixel::codec {
namespace {

// Least significant first. Beyond the end, zeros.
class Bits {
 public:
  explicit Bits(std::string_view bytes) : bytes_(bytes) {}

  int Read(int count) {
    int value = 0;
    for (int i = 0; i < count; ++i, ++position_) {
      if (position_ / 8 < bytes_.size()) value |= (bytes_[position_ / 8] >> position_ % 8 & 1) << i;
    }
    return value;
  }

  size_t position() const { return position_; }
  void Fail() { failed_ = true; }
  bool ok() const { return !failed_ && position_ <= 8 * bytes_.size(); }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
  bool failed_ = false;
};

// A canonical prefix code, decoded a bit at a time. A lone symbol takes no bits.
class PrefixCode {
 public:
  explicit PrefixCode(std::span<const uint8_t> lengths) {
    for (const uint8_t length : lengths) ++counts_[length];
    std::array<int, 16> places = {};
    for (size_t i = 2; i < places.size(); ++i) places[i] = places[i - 1] + counts_[i - 1];
    symbols_.resize(lengths.size() - counts_[0]);
    for (size_t symbol = 0; symbol < lengths.size(); ++symbol) {
      if (lengths[symbol] > 0) symbols_[places[lengths[symbol]]++] = static_cast<int>(symbol);
    }
  }

  int Read(Bits& bits) const {
    if (symbols_.size() == 1) return symbols_[0];
    int first = 0;  // The place of the first symbol of this length.
    int rank = 0;   // Of the bits so far among the codes of this length.
    for (size_t length = 1; length < counts_.size(); ++length) {
      rank = 2 * rank + bits.Read(1);
      if (rank < counts_[length]) return symbols_[first + rank];
      first += counts_[length];
      rank -= counts_[length];
    }
    bits.Fail();
    return 0;
  }

 private:
  std::array<int, 16> counts_ = {};  // By length.
  std::vector<int> symbols_;         // By length, then by value.
};

void ReadCodeLengths(Bits& bits, std::span<uint8_t> lengths) {
  constexpr std::array kOrder = {17, 18, 0, 1, 2, 3, 4, 5, 16, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  std::array<uint8_t, kOrder.size()> meta_lengths = {};
  for (int i = 0, count = 4 + bits.Read(4); i < count; ++i) meta_lengths[kOrder[i]] = bits.Read(3);
  const PrefixCode meta(meta_lengths);
  size_t tokens = bits.Read(1) ? 2 + bits.Read(2 + 2 * bits.Read(3)) : lengths.size();
  uint8_t previous = 8;
  for (size_t symbol = 0; symbol < lengths.size() && tokens > 0; --tokens) {
    const int token = meta.Read(bits);
    if (token < 16) {
      lengths[symbol++] = token;
      if (token != 0) previous = token;
      continue;
    }
    const size_t run = token == 18 ? 11 + bits.Read(7) : 3 + bits.Read(token == 16 ? 2 : 3);
    if (symbol + run > lengths.size()) return bits.Fail();
    std::fill_n(&lengths[symbol], run, token == 16 ? previous : 0);
    symbol += run;
  }
}

PrefixCode ReadPrefixCode(Bits& bits, size_t alphabet) {
  std::vector<uint8_t> lengths(std::max<size_t>(alphabet, 256));
  if (bits.Read(1)) {  // One or two symbols, spelled out.
    const bool has_two = bits.Read(1);
    lengths[bits.Read(bits.Read(1) ? 8 : 1)] = 1;
    if (has_two) lengths[bits.Read(8)] = 1;
  } else {
    ReadCodeLengths(bits, std::span(lengths).first(alphabet));
  }
  return PrefixCode(std::span(lengths).first(alphabet));
}

// A length or a distance, from its prefix and some extra bits.
int64_t ReadExtent(Bits& bits, int prefix) {
  if (prefix < 4) return prefix + 1;
  const int extra = (prefix - 2) / 2;
  return ((2 + prefix % 2) << extra) + bits.Read(extra) + 1;
}

size_t ReadCacheSize(Bits& bits) {
  constexpr int kMaxCacheBits = 11;
  if (!bits.Read(1)) return 0;
  const int cache_bits = bits.Read(4);
  if (cache_bits > kMaxCacheBits) bits.Fail();
  return size_t{1} << std::min(cache_bits, kMaxCacheBits);
}

// Reads past a subordinate image, and returns the highest of its pixels' red and green as one
// number. Copies and cached colours bring no new values, so no pixel is kept.
int SkipImage(Bits& bits, int64_t pixels) {
  constexpr int kLiterals = 256;
  constexpr int kLengths = 24;
  constexpr int kDistances = 40;
  const PrefixCode green = ReadPrefixCode(bits, kLiterals + kLengths + ReadCacheSize(bits));
  const PrefixCode red = ReadPrefixCode(bits, kLiterals);
  const PrefixCode blue = ReadPrefixCode(bits, kLiterals);
  const PrefixCode alpha = ReadPrefixCode(bits, kLiterals);
  const PrefixCode distance = ReadPrefixCode(bits, kDistances);
  int highest = 0;
  while (pixels > 0 && bits.ok()) {
    const size_t start = bits.position();
    const int symbol = green.Read(bits);
    if (symbol < kLiterals) {
      highest = std::max(highest, red.Read(bits) << 8 | symbol);
      blue.Read(bits);
      alpha.Read(bits);
    } else if (symbol < kLiterals + kLengths) {
      pixels -= ReadExtent(bits, symbol - kLiterals) - 1;
      ReadExtent(bits, distance.Read(bits));
    }
    --pixels;
    if (bits.position() == start) break;  // A pixel of no bits repeats to the end.
  }
  return highest;
}

int64_t Blocks(int64_t side, int block_bits) { return ((side - 1) >> block_bits) + 1; }

}  // namespace

std::optional<int64_t> CountPrefixCodeGroups(std::string_view stream, int64_t width,
                                             int64_t height) {
  enum Transform { kPredictor, kColor, kSubtractGreen, kColorIndexing, kTransforms };
  Bits bits(stream);
  const auto skip_image_of_blocks = [&] {
    const int block_bits = 2 + bits.Read(3);
    return SkipImage(bits, Blocks(width, block_bits) * Blocks(height, block_bits));
  };
  for (int count = 0; bits.Read(1); ++count) {
    if (count == kTransforms) return std::nullopt;
    const int transform = bits.Read(2);
    if (transform == kPredictor || transform == kColor) skip_image_of_blocks();
    if (transform == kColorIndexing) {
      const int colors = 1 + bits.Read(8);
      SkipImage(bits, colors);
      width = Blocks(width, colors <= 2 ? 3 : colors <= 4 ? 2 : colors <= 16 ? 1 : 0);
    }
  }
  ReadCacheSize(bits);
  const int64_t groups = 1 + (bits.Read(1) ? skip_image_of_blocks() : 0);
  return bits.ok() ? std::optional(groups) : std::nullopt;
}

}  // namespace halfpixel::codec
