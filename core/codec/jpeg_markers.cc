#include "core/codec/jpeg_markers.h"

#include <algorithm>
#include <map>
#include <optional>

#include "core/codec/bytes.h"
#include "core/codec/orientation.h"
#include "core/codec/tiff_directory.h"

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

// Skips entropy-coded data and stray bytes to the next whole segment, and moves `rest` past it.
std::optional<Segment> NextSegment(std::string_view& rest) {
  while (true) {
    rest = Slice(rest, rest.find('\xff'));
    if (rest.size() < 2) return std::nullopt;
    const auto marker = static_cast<uint8_t>(rest[1]);
    if (marker == kEndOfImage) return std::nullopt;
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

// Among the frames' markers, those of tables are the multiples of 4.
bool IsFrame(const Segment& segment) {
  return segment.marker >> 4 == 0xc && (segment.marker % 4 != 0 || segment.marker == 0xc0);
}

// The height, the width and the number of components, as stored.
std::string_view StoredShape(std::string_view picture) {
  while (const std::optional<Segment> segment = NextSegment(picture)) {
    if (IsFrame(*segment)) return Slice(segment->payload, 1, 5);
  }
  return {};
}

// `index` is the MPF segment's directory and all that follows it. Phones also list previews and
// gain maps there, so only pictures of the first one's shape count.
int64_t CountFrames(std::string_view file, std::string_view index) {
  constexpr uint16_t kEntriesTag = 0xb002;
  constexpr size_t kEntryBytes = 16;
  const std::optional<TiffDirectory> directory = TiffDirectory::First(index);
  if (!directory) return 1;
  const TiffField entries = directory->Find(kEntriesTag);
  const std::string_view shape = StoredShape(file);
  int64_t frames = 1;
  size_t visited_bytes = 0;  // Only pictures that overlap add up to more than the file.
  for (size_t at = kEntryBytes; at < entries.values.size() && visited_bytes < file.size();
       at += kEntryBytes) {
    const std::string_view picture =
        Slice(index, ReadUint(entries.values, at + 8, 4, entries.endian),
              ReadUint(entries.values, at + 4, 4, entries.endian));
    visited_bytes += picture.size() + kEntryBytes;
    if (StoredShape(picture) == shape) ++frames;
  }
  return frames;
}

}  // namespace

JpegMetadata ReadJpegMetadata(std::string_view file) {
  std::string_view picture_index;
  std::string_view exif;
  std::string_view xmp;
  std::map<uint32_t, std::string_view> icc_parts;
  uint32_t icc_part_count = 0;
  std::string_view rest = file;
  while (const std::optional<Segment> segment = NextSegment(rest)) {
    if (segment->marker == kStartOfScan) break;
    const std::string_view payload = segment->payload;
    if (segment->marker == kApp1 && exif.empty() && payload.starts_with("Exif\0\0"sv)) {
      exif = payload;
    } else if (segment->marker == kApp1 &&
               payload.starts_with("http://ns.adobe.com/xap/1.0/\0"sv)) {
      xmp = payload;
    } else if (segment->marker == kApp2 && payload.starts_with("ICC_PROFILE\0"sv)) {
      icc_parts.emplace(ReadUint(payload, 12, 1, Endian::kBig), Slice(payload, 14));
      icc_part_count = ReadUint(payload, 13, 1, Endian::kBig);
    } else if (segment->marker == kApp2 && payload.starts_with("MPF\0"sv)) {
      picture_index = file.substr(payload.data() + 4 - file.data());
    }
  }
  JpegMetadata metadata = {.orientation = Orientation(ExifOrientationTag(exif), xmp),
                           .has_partial_profile = icc_parts.size() != icc_part_count,
                           .frames = CountFrames(file, picture_index)};
  if (!metadata.has_partial_profile) {
    for (const auto& [number, part] : icc_parts) metadata.profile_parts.push_back(part);
  }
  return metadata;
}

int64_t CountJpegScans(std::string_view file) {
  int64_t count = 0;
  while (const std::optional<Segment> segment = NextSegment(file)) {
    if (segment->marker == kStartOfScan) ++count;
  }
  return count;
}

std::optional<uint32_t> JpegLinesAfterScan(std::string_view file) {
  while (const std::optional<Segment> segment = NextSegment(file)) {
    if (segment->marker == kJpegLinesMarker) return ReadUint(segment->payload, 0, 2, Endian::kBig);
  }
  return std::nullopt;
}

int64_t BufferedJpegRows(std::string_view file) {
  Segment frame = {};
  while (const std::optional<Segment> segment = NextSegment(file)) {
    if (IsFrame(*segment)) frame = *segment;
    if (segment->marker != kStartOfScan) continue;
    const bool is_progressive = frame.marker % 4 == 2;
    const bool has_all_components = Slice(frame.payload, 5, 1) == Slice(segment->payload, 0, 1);
    return is_progressive || !has_all_components ? ReadUint(frame.payload, 1, 2, Endian::kBig) : 0;
  }
  return 0;
}

std::string_view SkipJpegEntropyData(std::string_view data) {
  while (true) {
    data = Slice(data, data.find('\xff'));
    const size_t code = data.find_first_not_of('\xff');
    if (code == std::string_view::npos || data[code] != 0) return data;
    data.remove_prefix(code);
  }
}

}  // namespace halfpixel::codec
