#include "core/recipe/spelling.h"

#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

#include "core/base/errors.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {
namespace {

namespace pb = google::protobuf;

constexpr size_t kMaxQuotedBytes = 200;

size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char c : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t best = std::min({row[j] + 1, row[j - 1] + 1, diagonal + (c != b[j - 1])});
      diagonal = std::exchange(row[j], best);
    }
  }
  return row.back();
}

const std::string* Closest(std::string_view word, const std::vector<std::string>& known) {
  const std::string lower = Lower(word.substr(0, kMaxQuotedBytes));
  const std::string* closest = nullptr;
  size_t least = std::max<size_t>(2, lower.size() / 3) + 1;  // Further is a different word.
  for (const std::string& candidate : known) {
    const size_t distance = EditDistance(lower, Lower(candidate));
    if (distance < least) {
      least = distance;
      closest = &candidate;
    }
  }
  return closest;
}

}  // namespace

std::string Spell(const pb::EnumDescriptor& type, int number) {
  const pb::EnumValueDescriptor* value = type.FindValueByNumber(number);
  if (value == nullptr) return std::to_string(number);
  // Every enum starts with PREFIX_UNSPECIFIED.
  const size_t prefix_size = type.value(0)->name().rfind('_') + 1;
  std::string spelling = Lower(std::string_view(value->name()).substr(prefix_size));
  if (&type == v1::Library_descriptor()) std::replace(spelling.begin(), spelling.end(), '_', '@');
  return spelling;
}

std::vector<std::string> Spellings(const pb::EnumDescriptor& type) {
  std::vector<std::string> spellings;
  for (int i = 1; i < type.value_count(); ++i) {
    spellings.push_back(Spell(type, type.value(i)->number()));
  }
  return spellings;
}

StatusOr<int> ParseEnum(const pb::EnumDescriptor& type, std::string_view text,
                        std::string_view field) {
  for (int i = 1; i < type.value_count(); ++i) {
    if (Spell(type, type.value(i)->number()) == text) return type.value(i)->number();
  }
  return InvalidRecipe(field, ": unknown value ", Quoted(text), Suggest(text, Spellings(type)));
}

std::string Suggest(std::string_view word, const std::vector<std::string>& known) {
  const std::string* closest = Closest(word, known);
  return Concat(closest != nullptr ? Concat("; did you mean ", Quoted(*closest), "?") : ".",
                " Known: ", Join(known));
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string Join(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != &words.front()) text += ", ";
    text += word;
  }
  return text;
}

std::string FieldPath(std::string_view parent, std::string_view name) {
  std::string path(parent);
  if (!path.empty()) path += '.';
  return path.append(name);
}

std::string Quoted(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text.substr(0, kMaxQuotedBytes)) quoted += c >= ' ' && c <= '~' ? c : '?';
  return quoted + (text.size() > kMaxQuotedBytes ? "...\"" : "\"");
}

}  // namespace halfpixel::recipe
