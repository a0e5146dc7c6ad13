#include "server/codec/jpeg_markers.h"

#include <algorithm>
#include <map>
#include <optional>

#include "server/codec/bytes.h"
#include "server/codec/orientation.h"

namespace halfpixel::codec {
namespace {

using namespace std::string_view_literals;

constexpr uint8_t kEndOfImage = 0xd9;
constexpr uint8_t kStartOfScan = 0xda;
constexpr uint8_t kApp1 = 0xe1;
constexpr uint8_t kApp2 = 0xe2;

struct Segment {
  uint8_t marker;
  std::string_view payload;
};

// Skips entropy-coded data and stray bytes to the next whole segment, and moves `rest` past it. At
// the end, `rest` holds the segment that was cut short, if any.
std::optional<Segment> NextSegment(std::string_view& rest) {
  while (true) {
    rest = Slice(rest, rest.find('\xff'));
    if (rest.size() < 2) return std::nullopt;
    const auto marker = static_cast<uint8_t>(rest[1]);
    if (marker == kEndOfImage) {
      rest = {};
      return std::nullopt;
    }
    // Stuffing, TEM, fill, restarts and SOI have no length.
    if (marker <= 0x01 || marker == 0xff || (marker >= 0xd0 && marker <= 0xd8)) {
      rest.remove_prefix(1);
      continue;
    }
    const size_t size = 2 + std::max(2U, ReadUint(rest, 2, 2, Endian::kBig));
    if (size > rest.size()) return std::nullopt;
    const Segment segment = {marker, rest.substr(4, size - 4)};
    rest.remove_prefix(size);
    return segment;
  }
}

}  // namespace

JpegMetadata ReadJpegMetadata(std::string_view file) {
  std::string_view exif;
  std::map<uint32_t, std::string_view> icc_parts;
  uint32_t icc_part_count = 0;
  while (const std::optional<Segment> segment = NextSegment(file)) {
    if (segment->marker == kStartOfScan) break;
    const std::string_view payload = segment->payload;
    if (segment->marker == kApp1 && exif.empty() && payload.starts_with("Exif\0\0"sv)) {
      exif = payload;
    } else if (segment->marker == kApp2 && payload.starts_with("ICC_PROFILE\0"sv)) {
      icc_parts.emplace(ReadUint(payload, 12, 1, Endian::kBig), Slice(payload, 14));
      icc_part_count = ReadUint(payload, 13, 1, Endian::kBig);
    }
  }
  JpegMetadata metadata = {ExifOrientation(exif)};
  if (icc_parts.size() == icc_part_count) {
    for (const auto& [number, part] : icc_parts) metadata.icc_profile += part;
  }
  return metadata;
}

JpegScans CountJpegScans(std::string_view file) {
  JpegScans scans;
  while (const std::optional<Segment> segment = NextSegment(file)) {
    if (segment->marker == kStartOfScan) ++scans.count;
  }
  scans.cut_segment_bytes = file.size();
  return scans;
}

}  // namespace halfpixel::codec
