// The formats' names and signatures.
#include <algorithm>
#include <array>

#include "core/codec/bytes.h"
#include "core/codec/codec.h"
#include "core/codec/errors.h"

namespace halfpixel::codec {
namespace {

using namespace std::string_view_literals;

struct Signature {
  const char* name;
  size_t offset;
  std::string_view magic;
};

constexpr Signature kUnsupported[] = {
    {"JPEG XL", 0, "\xff\x0a"},
    {"JPEG XL", 4, "JXL \r\n"},
    {"JPEG 2000", 4, "jP  \r\n"},
    {"JPEG 2000", 0, "\xff\x4f\xff\x51"},
    {"JPEG XR", 0, "II\xbc\x01"},
    {"PDF", 0, "%PDF-"},
    {"PostScript", 0, "%!PS"},
    {"Photoshop (PSD)", 0, "8BPS"},
    {"GIMP (XCF)", 0, "gimp xcf"},
    {"OpenEXR", 0, "\x76\x2f\x31\x01"},
    {"Radiance HDR", 0, "#?RADIANCE"},
    {"Radiance HDR", 0, "#?RGBE"},
    {"Sun raster", 0, "\x59\xa6\x6a\x95"},
    {"ICO", 0, "\0\0\1\0"sv},
    {"ICNS", 0, "icns"},
    {"QOI", 0, "qoif"},
    {"DDS", 0, "DDS |"},
    {"DICOM", 128, "DICM"},
    {"FITS", 0, "SIMPLE  ="},
    {"camera raw (CR2)", 0, "II*\0\x10\0\0\0CR"sv},
    {"camera raw (CR3)", 4, "ftypcrx "},
    {"camera raw (RAF)", 0, "FUJIFILMCCD-RAW"},
    {"camera raw (ORF)", 0, "IIRO"},
    {"camera raw (RW2)", 0, "IIU\0"sv},
    {"Matroska or WebM video", 0, "\x1a\x45\xdf\xa3"},
    {"AVI video", 8, "AVI LIST"},
};

bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

// ISO base media files list their brands in the first box.
const char* NameByBrand(std::string_view head) {
  const std::string_view brands = Slice(head, 0, ReadUint(head, 0, 4, Endian::kBig));
  if (Contains(brands, "avif") || Contains(brands, "avis")) return "AVIF";
  for (const char* brand : {"heic", "heix", "hevc", "heim", "heis", "mif1", "msf1"}) {
    if (Contains(brands, brand)) return "HEIC (HEIF)";
  }
  return "MP4 or QuickTime video";
}

const char* NameOfMarkup(std::string_view head) {
  head = Slice(head, head.find_first_not_of("\xef\xbb\xbf \t\r\n"));
  if (!head.starts_with('<')) return nullptr;
  if (Contains(head, "<html") || Contains(head, "DOCTYPE html")) return "HTML";
  if (Contains(head, "<svg") || Contains(head, "DOCTYPE svg")) return "SVG";
  return head.starts_with("<?xml") ? "XML or SVG" : nullptr;
}

// `kinds` are the letters that may follow the P. A number, a comment or PAM's WIDTH comes next.
bool IsNetpbm(std::string_view head, std::string_view kinds) {
  const size_t next = head.find_first_not_of(" \t\r\n", 2);
  return next > 2 && next < head.size() && head[0] == 'P' && Contains(kinds, head.substr(1, 1)) &&
         Contains("0123456789#W", head.substr(next, 1));
}

// "BM" alone starts too many texts, so the size of the header must be a known one too.
bool IsBmp(std::string_view head) {
  constexpr std::array<uint32_t, 7> kHeaderSizes = {12, 40, 52, 56, 64, 108, 124};
  const uint32_t size = ReadUint(head, 14, 4, Endian::kLittle);
  return head.starts_with("BM") && std::count(kHeaderSizes.begin(), kHeaderSizes.end(), size) > 0;
}

bool IsTiff(std::string_view head) {
  const std::string_view magic = head.substr(0, 4);
  const bool is_cr2 = HasAt(head, 8, "CR\2\0"sv);  // A TIFF whose first page is only a preview.
  return !is_cr2 &&
         (magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv);
}

}  // namespace

const char* FormatName(Format format) {
  constexpr std::array kNames = {"jpeg", "png", "webp", "tiff", "bmp", "gif", "pnm"};
  return kNames[static_cast<size_t>(format)];
}

const char* DisplayName(Format format) {
  constexpr std::array kNames = {"JPEG", "PNG", "WebP", "TIFF", "BMP", "GIF", "Netpbm"};
  return kNames[static_cast<size_t>(format)];
}

std::optional<Format> Sniff(std::string_view head) {
  if (head.starts_with("\xff\xd8\xff")) return Format::kJpeg;
  if (head.starts_with("\x89PNG")) return Format::kPng;
  if (head.starts_with("RIFF") && HasAt(head, 8, "WEBP")) return Format::kWebp;
  if (head.starts_with("GIF87a") || head.starts_with("GIF89a")) return Format::kGif;
  if (IsTiff(head)) return Format::kTiff;
  if (IsBmp(head)) return Format::kBmp;
  if (IsNetpbm(head, "456")) return Format::kPnm;
  return std::nullopt;
}

const char* SniffUnsupported(std::string_view head) {
  head = head.substr(0, kSniffBytes);
  if (Sniff(head)) return nullptr;
  for (const Signature& signature : kUnsupported) {
    if (HasAt(head, signature.offset, signature.magic)) return signature.name;
  }
  if (HasAt(head, 4, "ftyp")) return NameByBrand(head);
  if (IsNetpbm(head, "1237fF")) return "Netpbm as text, PAM or PFM";
  return NameOfMarkup(head);
}

}  // namespace halfpixel::codec
