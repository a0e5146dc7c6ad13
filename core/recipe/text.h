// Turning the bytes of a text file into UTF-8, for recipes and lists of files.
#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "halfpixel/status.h"

struct UConverter;

namespace halfpixel::recipe {

// Text is in the encoding that its byte order mark names. Text with no mark passes unchanged, so a
// list can hold file names that are not UTF-8.
class TextDecoder {
 public:
  // `head` is the start of the text: at least five bytes, or all of it.
  explicit TextDecoder(std::string_view head);

  bool has_mark() const { return encoding_ != nullptr; }

  // Takes the whole text, from its first byte, in parts that may split a character.
  StatusOr<std::string> Decode(std::string_view part, bool is_last);

 private:
  using Converter = std::unique_ptr<UConverter, void (*)(UConverter*)>;

  const char* encoding_ = nullptr;
  size_t mark_bytes_left_ = 0;
  Converter from_;
  Converter to_;
};

}  // namespace halfpixel::recipe
