#include "core/recipe/field_names.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>

#include "core/recipe/flags.h"

namespace halfpixel::recipe {
namespace {

using Names = std::map<std::string, std::string, std::less<>>;

Names FlagsByPath() {
  // A flag is named after its field, except for these.
  Names names = {
      {"boxes", "--box"},
      {"crop.size", "--crop"},
      {"flip", "--flip"},
      {"output.format", "--format"},
      {"pad.size", "--pad"},
      {"pad.value", "--pad-value"},
      {"precise", "--precise"},
      {"processor_class", "--processor-class"},
      {"spatial.detr.short_side", "--short-side"},
      {"spatial.paddle_det.max_long_side", "--fit"},
      {"spatial.paddle_det.min_short_side", "--short-side"},
      {"spatial.sam", "--fit"},
      {"spatial.thumbnail", "--fit"},
      {"spatial.torchvision", "--short-side"},
      {"spatial.yolo", "--fit"},
  };
  for (const RecipeFlag& flag : RecipeFlags()) {
    for (const char* step : {"decode.", "onnx.", "spatial.", "output."}) {
      names.emplace(step + ParameterName(flag.name), flag.name);
    }
  }
  return names;
}

Names ParametersByPathOrFlag() {
  Names names;
  for (const auto& [path, flag] : FlagsByPath()) {
    names[path] = names[flag] = ParameterName(flag);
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
  static const Names names = FlagsByPath();
  return Reword(message, names);
}

Status WithFlagNames(const Status& status) {
  return {status.code(), status.reason(), WithFlagNames(status.message())};
}

std::string WithParameterNames(std::string_view message) {
  static const Names names = ParametersByPathOrFlag();
  return Reword(message, names);
}

Status WithParameterNames(const Status& status) {
  return {status.code(), status.reason(), WithParameterNames(status.message())};
}

std::string ParameterName(std::string_view flag) {
  std::string name(flag.substr(2));
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace halfpixel::recipe
