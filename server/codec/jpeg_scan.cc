#include "server/codec/jpeg_scan.h"

#include <cstring>

#include "server/codec/bytes.h"

namespace halfpixel::codec {
namespace {

const HuffmanTable* MakeOnce(std::unique_ptr<HuffmanTable>& table, HuffmanTable::Kind kind,
                             const JHUFF_TBL& lists) {
  if (!table) {
    table = std::make_unique<HuffmanTable>(kind, std::span(lists.bits).last<16>(), lists.huffval);
  }
  return table.get();
}

// From the first marker in entropy-coded data on.
std::string_view SkipEntropyData(std::string_view data) {
  while (true) {
    data = Slice(data, data.find('\xff'));
    if (data.size() < 2 || data[1] != 0) return data;
    data.remove_prefix(2);
  }
}

// A run of one byte is as likely to be a wiped end as padding. JpegDecoder tells them apart.
bool EndsInARun(std::string_view data) {
  constexpr size_t kRunBytes = 16;
  return data.size() - data.find_last_not_of(data.back()) > kRunBytes;
}

}  // namespace

JpegScan::JpegScan(jpeg_decompress_struct& info, McuReader hook)
    : info_(info),
      interval_(View(info.src->next_input_byte, info.src->bytes_in_buffer)),
      mcus_(int64_t{info.MCUs_per_row} * info.MCU_rows_in_scan),
      next_restart_mcu_(info.restart_interval > 0 ? info.restart_interval : mcus_) {
  for (int block = 0; block < info.blocks_in_MCU; ++block) {
    const int component = info.MCU_membership[block];
    const int dc = info.cur_comp_info[component]->dc_tbl_no;
    const int ac = info.cur_comp_info[component]->ac_tbl_no;
    codings_[block] = {
        MakeOnce(dc_tables_[dc], HuffmanTable::Kind::kDc, *info.dc_huff_tbl_ptrs[dc]),
        MakeOnce(ac_tables_[ac], HuffmanTable::Kind::kAc, *info.ac_huff_tbl_ptrs[ac]), component};
  }
  bits_.Start(interval_);
  libjpeg_reader_ = ReplaceMcuReader(info, hook);
}

boolean JpegScan::ReadMcu(JBLOCKROW* blocks) {
  if (next_mcu_ == next_restart_mcu_ && !Restart()) return HandBack(blocks);
  if (!ReadBlocks(blocks)) return HandBack(blocks);
  if (next_mcu_ + 1 == mcus_ && !Finish()) return HandBack(blocks);
  ++next_mcu_;
  return TRUE;
}

bool JpegScan::Restart() {
  const auto number = static_cast<char>(JPEG_RST0 + (next_mcu_ / info_.restart_interval - 1) % 8);
  if (!bits_.AtEnd() || !HasAt(bits_.rest(), 1, {&number, 1})) return false;
  interval_ = bits_.rest().substr(2);
  bits_.Start(interval_);
  predictions_ = {};
  next_restart_mcu_ += info_.restart_interval;
  return true;
}

bool JpegScan::ReadBlocks(JBLOCKROW* blocks) {
  JBLOCK unwanted;
  JpegBits::Cursor& cursor = bits_.Fill();
  for (int block = 0; block < info_.blocks_in_MCU; ++block) {
    const BlockCoding& coding = codings_[block];
    if (!ReadBlock(*coding.dc, *coding.ac, cursor, predictions_[coding.component],
                   blocks ? *blocks[block] : unwanted)) {
      return false;
    }
  }
  return !bits_.Overran();
}

// Leaves libjpeg at the marker that follows the scan.
bool JpegScan::Finish() {
  std::string_view rest;
  if (bits_.AtEnd()) {
    rest = bits_.rest();
  } else {
    rest = SkipEntropyData(interval_);
    if (!HasAt(rest, 0, "\xff\xd9") || !IsFollowedByStrayBytes(rest)) return false;
  }
  info_.src->next_input_byte = Unsigned(rest);
  info_.src->bytes_in_buffer = rest.size();
  return true;
}

// Damage that loses blocks also ends a scan early. But it seldom stops at an encoder's padding, and
// since Huffman codes fall back into step, what it leaves reads as whole MCUs up to the marker.
bool JpegScan::IsFollowedByStrayBytes(std::string_view marker) {
  const std::string_view data = interval_.substr(0, interval_.size() - marker.size());
  if (!bits_.AtPadding() || EndsInARun(data)) return false;
  while (ReadBlocks(nullptr)) {
    if (bits_.AtEnd()) return !bits_.AtPadding();
  }
  return true;
}

boolean JpegScan::HandBack(JBLOCKROW* blocks) {
  ReplaceMcuReader(info_, libjpeg_reader_);
  for (int64_t mcu = 0; mcu < next_mcu_; ++mcu) libjpeg_reader_(&info_, nullptr);
  for (int block = 0; blocks && block < info_.blocks_in_MCU; ++block) {
    std::memset(blocks[block], 0, sizeof(JBLOCK));
  }
  return libjpeg_reader_(&info_, blocks);
}

}  // namespace halfpixel::codec
