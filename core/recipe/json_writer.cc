#include <google/protobuf/duration.pb.h>

#include <array>
#include <charconv>
#include <cmath>
#include <string>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/json.h"
#include "core/recipe/json_document.h"
#include "core/recipe/spelling.h"
#include "core/recipe/validate.h"

// The JSON library's own printer would widen float32 values and give every number of a list a line.

namespace halfpixel::recipe {
namespace {

namespace pb = google::protobuf;
using Field = pb::FieldDescriptor;

constexpr std::string_view kIndent = "  ";

std::string StringText(std::string_view text) {
  return Json(text).dump(-1, ' ', false, Json::error_handler_t::replace);
}

template <typename T>
std::string NumberText(T value) {
  if (std::isnan(value)) return R"("NaN")";
  if (std::isinf(value)) return value > 0 ? R"("Infinity")" : R"("-Infinity")";
  if (value == 0 && std::signbit(value)) return "-0.0";  // "-0" reads back as the integer 0.
  std::array<char, 32> text{};
  char* const end = std::to_chars(text.begin(), text.end(), value).ptr;
  // Readers go through float64, and rounding twice can miss a float32.
  double read_back = 0;
  std::from_chars(text.begin(), end, read_back);
  if (static_cast<T>(read_back) != value) return NumberText<double>(value);
  return {text.begin(), end};
}

std::string Block(char open, const std::vector<std::string>& lines, char close,
                  const std::string& indent) {
  std::string text(1, open);
  for (const std::string& line : lines) {
    text += Concat(&line == &lines.front() ? "\n" : ",\n", indent, kIndent, line);
  }
  if (!lines.empty()) text += "\n" + indent;
  return text + close;
}

std::string MessageText(const pb::Message& message, const std::string& indent);

template <typename T>
T Get(const pb::Message& message, const Field& field, int index,
      T (pb::Reflection::*single)(const pb::Message&, const Field*) const,
      T (pb::Reflection::*repeated)(const pb::Message&, const Field*, int) const) {
  const pb::Reflection* reflection = message.GetReflection();
  return field.is_repeated() ? (reflection->*repeated)(message, &field, index)
                             : (reflection->*single)(message, &field);
}

std::string ValueText(const pb::Message& message, const Field& field, int index,
                      const std::string& indent) {
  using R = pb::Reflection;
  const auto get = [&](auto single, auto repeated) {
    return Get(message, field, index, single, repeated);
  };
  switch (field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return get(&R::GetBool, &R::GetRepeatedBool) ? "true" : "false";
    case Field::CPPTYPE_INT32:
      return std::to_string(get(&R::GetInt32, &R::GetRepeatedInt32));
    case Field::CPPTYPE_INT64:
      return std::to_string(get(&R::GetInt64, &R::GetRepeatedInt64));
    case Field::CPPTYPE_UINT32:
      return std::to_string(get(&R::GetUInt32, &R::GetRepeatedUInt32));
    case Field::CPPTYPE_UINT64:
      return std::to_string(get(&R::GetUInt64, &R::GetRepeatedUInt64));
    case Field::CPPTYPE_FLOAT:
      return NumberText(get(&R::GetFloat, &R::GetRepeatedFloat));
    case Field::CPPTYPE_DOUBLE:
      return NumberText(get(&R::GetDouble, &R::GetRepeatedDouble));
    case Field::CPPTYPE_STRING:
      return StringText(get(&R::GetString, &R::GetRepeatedString));
    case Field::CPPTYPE_ENUM:
      return StringText(Spell(*field.enum_type(), get(&R::GetEnumValue, &R::GetRepeatedEnumValue)));
    case Field::CPPTYPE_MESSAGE:
      break;
  }
  const R& reflection = *message.GetReflection();
  return MessageText(field.is_repeated() ? reflection.GetRepeatedMessage(message, &field, index)
                                         : reflection.GetMessage(message, &field),
                     indent);
}

std::string FieldText(const pb::Message& message, const Field& field, const std::string& indent) {
  if (!field.is_repeated()) return ValueText(message, field, 0, indent);
  std::vector<std::string> values(message.GetReflection()->FieldSize(message, &field));
  const std::string inner = Concat(indent, kIndent);
  for (size_t i = 0; i < values.size(); ++i) {
    values[i] = ValueText(message, field, static_cast<int>(i), inner);
  }
  if (field.message_type() != nullptr) return Block('[', values, ']', indent);
  return Concat("[", Join(values), "]");
}

// In a recipe, an absent field stands for its default. In a report, 0 is a finding.
bool IsShown(const pb::Message& message, const Field& field) {
  const pb::Reflection& reflection = *message.GetReflection();
  const bool is_report = field.file() != v1::Recipe::descriptor()->file();
  if (field.is_repeated()) return is_report || reflection.FieldSize(message, &field) > 0;
  if (field.enum_type() != nullptr) return reflection.GetEnumValue(message, &field) != 0;
  return reflection.HasField(message, &field) || (is_report && !field.has_presence());
}

std::string MessageText(const pb::Message& message, const std::string& indent) {
  if (const auto* duration = dynamic_cast<const pb::Duration*>(&message)) {
    return NumberText(static_cast<double>(duration->seconds()) + duration->nanos() / 1e9);
  }
  std::vector<std::string> members;
  if (const auto* recipe = dynamic_cast<const v1::Recipe*>(&message);
      recipe != nullptr && !recipe->has_version()) {
    members.push_back(Concat(R"("version": )", kRecipeVersion));
  }
  const pb::Descriptor& type = *message.GetDescriptor();
  const std::string inner = Concat(indent, kIndent);
  for (int i = 0; i < type.field_count(); ++i) {
    const Field& field = *type.field(i);
    if (!IsShown(message, field)) continue;
    members.push_back(Concat('"', field.name(), "\": ", FieldText(message, field, inner)));
  }
  if (&type == v1::Size::descriptor()) return Concat("{", Join(members), "}");
  return Block('{', members, '}', indent);
}

}  // namespace

std::string ToJson(const v1::Recipe& recipe) { return MessageToJson(recipe) + "\n"; }

std::string MessageToJson(const pb::Message& message) { return MessageText(message, ""); }

}  // namespace halfpixel::recipe
