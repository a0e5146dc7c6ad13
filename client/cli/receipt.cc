#include "client/cli/receipt.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <vector>

#include "client/cli/digest.h"

namespace halfpixel::cli {

std::optional<Receipt> Receipt::Parse(std::string_view text) {
  const std::vector<std::string> fields =
      absl::StrSplit(absl::string_view(text.data(), text.size()), ' ');
  if (fields.size() == 4 && fields[0] == "1" && fields[3].size() == kDigestLength) {
    // Its origin keeps its length, so it equals none of this release's.
    return Receipt{.result = fields[1],
                   .file = fields[2].substr(0, kReceiptDigestLength),
                   .origin = fields[3]};
  }
  int outputs = 0;
  if (fields.size() == 6 && fields[0] == "2" && absl::SimpleAtoi(fields[2], &outputs) &&
      fields[5].size() == kReceiptDigestLength) {
    return Receipt{fields[1], outputs, fields[3], fields[4], fields[5]};
  }
  return std::nullopt;
}

std::string Receipt::Text() const {
  return fmt::format("2 {} {} {} {} {}", result, outputs, source, file, origin);
}

}  // namespace halfpixel::cli
