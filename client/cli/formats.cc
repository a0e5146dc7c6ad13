#include "client/cli/formats.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "client/cli/npy.h"
#include "core/base/errors.h"
#include "core/codec/codec.h"

namespace halfpixel::cli {
namespace {

// A format's usual extension comes first.
constexpr std::array<std::pair<std::string_view, v1::Format>, 7> kOutputExtensions = {{
    {"npy", v1::FORMAT_TENSOR},
    {"jpg", v1::FORMAT_JPEG},
    {"jpeg", v1::FORMAT_JPEG},
    {"png", v1::FORMAT_PNG},
    {"webp", v1::FORMAT_WEBP},
    {"tiff", v1::FORMAT_TIFF},
    {"tif", v1::FORMAT_TIFF},
}};

// Those that cannot be decoded are here so that such a photo is reported rather than skipped.
constexpr auto kOtherImageExtensions =
    std::to_array<std::string_view>({"apng", "avif", "bmp", "exr", "gif", "heic", "heif", "jfif",
                                     "jp2", "jpe", "jxl", "pbm", "pgm", "pnm", "ppm"});

}  // namespace

std::string ExtensionOf(const fs::path& path) {
  std::string extension = path.extension().string();
  extension.erase(0, 1);
  for (char& letter : extension) letter = static_cast<char>(std::tolower(uint8_t(letter)));
  return extension;
}

bool HasInputExtension(const fs::path& path) {
  const std::string extension = ExtensionOf(path);
  return std::count(kOtherImageExtensions.begin(), kOtherImageExtensions.end(), extension) > 0 ||
         FormatOfExtension(extension).ok();
}

bool HasInputContent(const fs::path& path) {
  const StatusOr<std::string> head = ReadHead(path, codec::kSniffBytes);
  return head.ok() && (IsNpy(*head) || codec::Sniff(*head));
}

StatusOr<v1::Format> FormatOfExtension(std::string_view extension) {
  for (const auto& [known, format] : kOutputExtensions) {
    if (extension == known) return format;
  }
  return InvalidOption("cannot write \"", extension,
                       "\"; the formats are npy, jpeg, png, webp and tiff");
}

std::string_view UsualExtension(v1::Format format) {
  for (const auto& [extension, known] : kOutputExtensions) {
    if (format == known) return extension;
  }
  return {};
}

std::optional<v1::Format> SameFormat(std::string_view image) {
  const std::optional<codec::Format> format = codec::Sniff(image);
  if (!format) return std::nullopt;
  const StatusOr<v1::Format> own = FormatOfExtension(codec::FormatName(*format));
  return own.ok() ? *own : v1::FORMAT_PNG;
}

}  // namespace halfpixel::cli
