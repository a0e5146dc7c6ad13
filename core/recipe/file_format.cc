#include "core/recipe/file_format.h"

#include <array>

#include "core/recipe/spelling.h"

namespace halfpixel::recipe {
namespace {

using FormatsByNumber = std::array<const codec::Format*, v1::Format_ARRAYSIZE>;

FormatsByNumber MatchByName() {
  FormatsByNumber formats{};
  for (int number = 0; number < v1::Format_ARRAYSIZE; ++number) {
    const std::string name = Spell(*v1::Format_descriptor(), number);
    for (const codec::Format* format : codec::kFormats) {
      if (format->encoder != nullptr && format->name == name) formats[number] = format;
    }
  }
  return formats;
}

}  // namespace

const codec::Format* FileFormat(v1::Format format) {
  static const FormatsByNumber formats = MatchByName();
  return v1::Format_IsValid(format) ? formats[format] : nullptr;
}

v1::Format SameFormat(const codec::Format& input) {
  for (int number = 0; number < v1::Format_ARRAYSIZE; ++number) {
    const codec::Format* file = FileFormat(static_cast<v1::Format>(number));
    if (file != nullptr && *file == input) return static_cast<v1::Format>(number);
  }
  return v1::FORMAT_PNG;
}

bool TakesQuality(v1::Format format) {
  const codec::Format* file = FileFormat(format);
  return file != nullptr ? file->encoder->is_lossy : format == v1::FORMAT_SAME;
}

}  // namespace halfpixel::recipe
