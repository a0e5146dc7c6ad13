#include "core/recipe/text.h"

#include <unicode/ucnv.h>

#include <array>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::recipe {

TextDecoder::TextDecoder(std::string_view head)
    : from_(nullptr, ucnv_close), to_(nullptr, ucnv_close) {
  head = head.substr(0, 8);  // ICU's lengths have 32 bits.
  UErrorCode error = U_ZERO_ERROR;
  int32_t mark_bytes = 0;
  encoding_ = ucnv_detectUnicodeSignature(head.data(), head.size(), &mark_bytes, &error);
  if (!has_mark()) return;
  mark_bytes_left_ = mark_bytes;
  from_.reset(ucnv_open(encoding_, &error));
  to_.reset(ucnv_open("UTF-8", &error));
  // By default, ICU would put U+FFFD in place of bad bytes.
  ucnv_setToUCallBack(from_.get(), UCNV_TO_U_CALLBACK_STOP, nullptr, nullptr, nullptr, &error);
}

StatusOr<std::string> TextDecoder::Decode(std::string_view part, bool is_last) {
  if (!has_mark()) return std::string(part);
  part.remove_prefix(std::exchange(mark_bytes_left_, 0));

  // With room for the longest result, one call takes all of `part` and leaves the pivot empty.
  std::string text(4 * (part.size() + 1), '\0');
  std::array<UChar, 1024> pivot{};
  UChar* pivot_source = pivot.data();
  UChar* pivot_target = pivot.data();
  const char* source = part.data();
  char* target = text.data();
  UErrorCode error = U_ZERO_ERROR;
  ucnv_convertEx(to_.get(), from_.get(), &target, target + text.size(), &source,
                 source + part.size(), pivot.data(), &pivot_source, &pivot_target,
                 pivot.data() + pivot.size(), /*reset=*/false, /*flush=*/is_last, &error);
  if (U_FAILURE(error)) {
    return InvalidInput("the text starts with the byte order mark of ", encoding_,
                        ", but is not valid ", encoding_);
  }
  text.resize(target - text.data());
  return text;
}

}  // namespace halfpixel::recipe
