#include "core/recipe/field_names.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>

#include "core/recipe/options.h"

namespace halfpixel::recipe {
namespace {

using Names = std::map<std::string, std::string, std::less<>>;

// Maps each option's flag, and the paths that mean it, to its `spelling`.
Names NamesAs(std::string Option::*spelling) {
  Names names;
  for (const Option& option : Options()) {
    std::vector<std::string> words = option.in_errors;
    words.push_back(option.flag);
    if (option.field.starts_with(kEitherResize)) {
      const std::string name = option.field.substr(kEitherResize.size());
      words.insert(words.end(), {"onnx." + name, "spatial." + name});
    } else if (!option.field.empty()) {
      words.push_back(option.field);
    }
    for (const std::string& word : words) names.emplace(word, option.*spelling);
  }
  return names;
}

bool IsInName(unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '.' || c == '-'; }

std::string Reword(std::string_view message, const Names& names) {
  std::string reworded;
  bool is_quoted = false;  // The user's own text stays as it is.
  for (size_t at = 0; at < message.size();) {
    size_t end = at;
    while (end < message.size() && IsInName(message[end])) ++end;
    while (end > at && message[end - 1] == '.') --end;  // A full stop.
    end = std::max(end, at + 1);
    const std::string_view word = message.substr(at, end - at);
    if (word == "\"") is_quoted = !is_quoted;
    // Elsewhere than at the start, "boxes" and "precise" are plain words.
    const bool may_be_name = at == 0 || word.find_first_of("._-") != std::string_view::npos;
    const auto name = may_be_name && !is_quoted ? names.find(word) : names.end();
    reworded += name == names.end() ? word : name->second;
    at = end;
  }
  return reworded;
}

}  // namespace

std::string WithFlagNames(std::string_view message) {
  static const Names names = NamesAs(&Option::flag);
  return Reword(message, names);
}

Status WithFlagNames(const Status& status) {
  return {status.code(), status.reason(), WithFlagNames(status.message())};
}

std::string WithParameterNames(std::string_view message) {
  static const Names names = NamesAs(&Option::name);
  return Reword(message, names);
}

Status WithParameterNames(const Status& status) {
  return {status.code(), status.reason(), WithParameterNames(status.message())};
}

}  // namespace halfpixel::recipe
