#include "core/codec/jpeg_stray.h"

#include <algorithm>
#include <cstdlib>

#include "core/codec/bytes.h"
#include "core/codec/errors.h"
#include "core/codec/jpeg_bits.h"
#include "core/codec/jpeg_huffman.h"
#include "core/codec/jpeg_markers.h"

namespace halfpixel::codec {
namespace {

// Up to this many bytes count as padding whatever they hold.
constexpr size_t kMaxPaddingBytes = 32;

constexpr int64_t kMcusBetweenPolls = 1024;

bool IsOneRepeatedByte(std::string_view bytes) {
  return bytes.empty() || bytes.find_first_not_of(bytes[0]) == std::string_view::npos;
}

// Steps over a scan's codes (T.81, annexes F.2.2 and G.2), and keeps no values.
class ScanChecker {
 public:
  ScanChecker(jpeg_decompress_struct& info, jvirt_barray_ptr* coefficients,
              const Checkpoint& checkpoint)
      : info_(info), coefficients_(coefficients), checkpoint_(checkpoint) {}

  StatusOr<bool> Check(std::string_view data) {
    const int64_t mcus = int64_t{info_.MCUs_per_row} * info_.MCU_rows_in_scan;
    const int64_t interval = info_.restart_interval > 0 ? info_.restart_interval : mcus;
    for (int64_t mcu = 0; mcu < mcus;) {
      bits_.Start(data);
      for (const int64_t end = std::min(mcu + interval, mcus); mcu < end; ++mcu) {
        if (mcu % kMcusBetweenPolls == 0) HP_RETURN_IF_ERROR(checkpoint_());
        if (!SkipMcu(mcu)) return false;
      }
      const size_t used = data.size() - bits_.Unread().size();
      const std::string_view marker = SkipJpegEntropyData(data.substr(used));
      const std::string_view all = data.substr(0, data.size() - marker.size());
      if (!IsJpegPadding(all, all.size() - used)) {
        // A run that starts within the interval is its end, wiped.
        if (empty_blocks_ > 0 || !bits_.AtPadding() || IsOneRepeatedByte(Slice(all, used - 1, 8))) {
          return false;
        }
        HP_ASSIGN_OR_RETURN(const bool goes_on, RestIsMoreMcus());
        if (goes_on) return false;
      }
      empty_blocks_ = 0;
      data = Slice(Slice(marker, marker.find_first_not_of('\xff')), 1);
    }
    return true;
  }

 private:
  bool is_refinement() const { return info_.progressive_mode && info_.Ah != 0; }

  // Huffman codes fall back into step, so what damage leaves over reads as whole MCUs that end with
  // an encoder's padding. A refinement cannot be read without the blocks that it refines.
  StatusOr<bool> RestIsMoreMcus() {
    for (int64_t mcu = 0; !is_refinement() && SkipMcu(mcu); ++mcu) {
      if (mcu % kMcusBetweenPolls == 0) HP_RETURN_IF_ERROR(checkpoint_());
      empty_blocks_ = 0;
      if (bits_.AtEnd() && bits_.AtPadding()) return true;
    }
    return false;
  }

  bool SkipMcu(int64_t mcu) {
    cursor_ = &bits_.Fill();
    for (int block = 0; block < info_.blocks_in_MCU; ++block) {
      const jpeg_component_info& component = *info_.cur_comp_info[info_.MCU_membership[block]];
      const bool has_dc = !info_.progressive_mode || info_.Ss == 0;
      if (has_dc && !SkipDc(component)) return false;
      if (info_.progressive_mode && has_dc) continue;
      if (!(is_refinement() ? SkipRefinement(component, mcu) : SkipAc(component))) return false;
    }
    return !bits_.Overran();
  }

  int Bits(int count) {
    const auto value = static_cast<int>(cursor_->Window() >> 1 >> (63 - count));
    cursor_->position += count;
    return value;
  }

  // Negative for an unknown code.
  int Symbol(const JHUFF_TBL& table) {
    for (int length = 1, first = 0, rank = 0; length <= 16; ++length) {
      rank = 2 * rank + Bits(1);
      if (rank < table.bits[length]) return table.huffval[first + rank];
      first += table.bits[length];
      rank -= table.bits[length];
    }
    return -1;
  }

  bool SkipDc(const jpeg_component_info& component) {
    const int size = is_refinement() ? 1 : Symbol(*info_.dc_huff_tbl_ptrs[component.dc_tbl_no]);
    if (size >= 0) Bits(size);
    return size >= 0;
  }

  bool SkipAc(const jpeg_component_info& component) {
    const int last = info_.progressive_mode ? info_.Se : DCTSIZE2 - 1;
    int place = info_.progressive_mode ? info_.Ss : 1;
    while (place <= last && empty_blocks_ == 0) {
      const int symbol = Symbol(*info_.ac_huff_tbl_ptrs[component.ac_tbl_no]);
      if (symbol < 0) return false;
      const int zeros = symbol >> 4;
      if (symbol % 16 == 0 && zeros < 15) {
        empty_blocks_ = info_.progressive_mode ? (1 << zeros) + Bits(zeros) : 1;
      } else {
        Bits(symbol % 16);
        place += zeros + 1;
      }
    }
    empty_blocks_ = std::max(empty_blocks_ - 1, 0);
    return place <= last + 1;
  }

  // A coefficient that an earlier scan made nonzero has a bit of its own, and is not in the runs.
  bool SkipRefinement(const jpeg_component_info& component, int64_t mcu) {
    const JCOEF* block = info_.mem->access_virt_barray(
        reinterpret_cast<j_common_ptr>(&info_), coefficients_[component.component_index],
        mcu / info_.MCUs_per_row, 1, FALSE)[0][mcu % info_.MCUs_per_row];
    int place = info_.Ss;
    // Goes past `count` zeros, unless the band ends first.
    const auto pass_zeros = [&](int count) {
      for (; place <= info_.Se && count > 0; ++place) {
        if (std::abs(block[kNaturalOrder[place]]) >> info_.Ah != 0) {
          Bits(1);
        } else {
          --count;
        }
      }
      return count == 0;
    };
    while (place <= info_.Se && empty_blocks_ == 0) {
      const int symbol = Symbol(*info_.ac_huff_tbl_ptrs[component.ac_tbl_no]);
      if (symbol < 0 || symbol % 16 > 1) return false;
      const int zeros = symbol >> 4;
      if (symbol % 16 == 0 && zeros < 15) {
        empty_blocks_ = (1 << zeros) + Bits(zeros);
      } else {
        Bits(symbol % 16);
        if (!pass_zeros(zeros + 1)) return false;
      }
    }
    pass_zeros(DCTSIZE2);
    empty_blocks_ = std::max(empty_blocks_ - 1, 0);
    return true;
  }

  jpeg_decompress_struct& info_;
  jvirt_barray_ptr* coefficients_;
  const Checkpoint& checkpoint_;
  JpegBits bits_;
  JpegBits::Cursor* cursor_ = nullptr;
  int empty_blocks_ = 0;  // How many more have no new coefficient in the band, this one included.
};

}  // namespace

// A run that began well inside the scan is no padding: the end of the scan was wiped.
bool IsJpegPadding(std::string_view read, size_t count) {
  const auto last = [&](size_t size) {
    return read.substr(read.size() - std::min(size, read.size()));
  };
  return count <= kMaxPaddingBytes ||
         (IsOneRepeatedByte(last(count)) && !IsOneRepeatedByte(last(count + kMaxPaddingBytes)));
}

StatusOr<bool> IsSoundJpegScan(jpeg_decompress_struct& info, std::string_view data,
                               jvirt_barray_ptr* coefficients, const Checkpoint& checkpoint) {
  return ScanChecker(info, coefficients, checkpoint).Check(data);
}

}  // namespace halfpixel::codec
