#include <string>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/json.h"
#include "core/recipe/json_document.h"
#include "core/recipe/spelling.h"
#include "core/recipe/validate.h"

namespace halfpixel::recipe {
namespace {

namespace pb = google::protobuf;

template <typename T>
using Setter = void (pb::Reflection::*)(pb::Message*, const pb::FieldDescriptor*, T) const;

// One field of one message, to be set or added to.
struct Slot {
  pb::Message& message;
  const pb::FieldDescriptor& field;

  template <typename T>
  Status Store(const StatusOr<T>& value, Setter<T> set, Setter<T> add) const {
    if (!value.ok()) return value.status();
    (message.GetReflection()->*(field.is_repeated() ? add : set))(&message, &field, *value);
    return {};
  }
};

StatusOr<int32_t> AsInt32(const Json& value, const std::string& path) {
  HP_ASSIGN_OR_RETURN(const int64_t number, AsInteger(value, path));
  if (number != static_cast<int32_t>(number)) {
    return Unexpected(value, "a whole number of up to 31 bits", path);
  }
  return static_cast<int32_t>(number);
}

StatusOr<int> AsEnum(const Json& value, const pb::EnumDescriptor& type, const std::string& path) {
  if (!value.is_string()) return Unexpected(value, "one of " + Join(Spellings(type)), path);
  return ParseEnum(type, value.get_ref<const std::string&>(), path);
}

std::vector<std::string> Keys(const pb::Descriptor& type) {
  std::vector<std::string> keys;
  keys.reserve(type.field_count());
  for (int i = 0; i < type.field_count(); ++i) keys.emplace_back(type.field(i)->name());
  return keys;
}

Status ReadMessage(const Json& object, const std::string& path, pb::Message& message);

Status ReadValue(const Json& value, const std::string& path, const Slot& slot) {
  using Field = pb::FieldDescriptor;
  using R = pb::Reflection;
  switch (slot.field.cpp_type()) {
    case Field::CPPTYPE_BOOL:
      return slot.Store(AsBool(value, path), &R::SetBool, &R::AddBool);
    case Field::CPPTYPE_INT32:
      return slot.Store(AsInt32(value, path), &R::SetInt32, &R::AddInt32);
    case Field::CPPTYPE_INT64:
      return slot.Store(AsInteger(value, path), &R::SetInt64, &R::AddInt64);
    case Field::CPPTYPE_FLOAT:
      return slot.Store(AsFloat(value, path), &R::SetFloat, &R::AddFloat);
    case Field::CPPTYPE_DOUBLE:
      return slot.Store(AsNumber(value, path), &R::SetDouble, &R::AddDouble);
    case Field::CPPTYPE_STRING:
      return slot.Store<std::string>(AsString(value, path), &R::SetString, &R::AddString);
    case Field::CPPTYPE_ENUM:
      return slot.Store(AsEnum(value, *slot.field.enum_type(), path), &R::SetEnumValue,
                        &R::AddEnumValue);
    case Field::CPPTYPE_MESSAGE: {
      const R& reflection = *slot.message.GetReflection();
      return ReadMessage(value, path,
                         slot.field.is_repeated()
                             ? *reflection.AddMessage(&slot.message, &slot.field)
                             : *reflection.MutableMessage(&slot.message, &slot.field));
    }
    default:
      return InvalidRecipe(path, ": recipe files cannot hold a ", slot.field.cpp_type_name());
  }
}

Status ReadField(const Json& value, const std::string& path, const Slot& slot) {
  if (const pb::OneofDescriptor* oneof = slot.field.real_containing_oneof()) {
    if (const pb::FieldDescriptor* other =
            slot.message.GetReflection()->GetOneofFieldDescriptor(slot.message, oneof)) {
      return InvalidRecipe(path, ": cannot be used with ", other->name());
    }
  }
  if (!slot.field.is_repeated()) return ReadValue(value, path, slot);
  if (!value.is_array()) return Unexpected(value, "a list", path);
  for (size_t i = 0; i < value.size(); ++i) {
    HP_RETURN_IF_ERROR(ReadValue(value[i], Concat(path, "[", i, "]"), slot));
  }
  return {};
}

Status ReadMessage(const Json& object, const std::string& path, pb::Message& message) {
  const pb::Descriptor& type = *message.GetDescriptor();
  HP_RETURN_IF_ERROR(CheckKeys(object, Keys(type), path));
  for (const auto& [key, value] : object.items()) {
    if (value.is_null()) continue;
    HP_RETURN_IF_ERROR(
        ReadField(value, FieldPath(path, key), {message, *type.FindFieldByName(key)}));
  }
  return {};
}

}  // namespace

StatusOr<v1::Recipe> ReadRecipe(const Json& document) {
  // First, because a later version's keys would pass for spelling mistakes.
  if (const Json* version = Find(document, "version")) {
    HP_ASSIGN_OR_RETURN(const int64_t number, AsInteger(*version, "version"));
    HP_RETURN_IF_ERROR(CheckVersion(number));
  }
  v1::Recipe recipe;
  HP_RETURN_IF_ERROR(ReadMessage(document, "", recipe));
  return recipe;
}

StatusOr<v1::Recipe> FromJson(std::string_view text) {
  HP_ASSIGN_OR_RETURN(const Json document, ParseJsonObject(text));
  return ReadRecipe(document);
}

}  // namespace halfpixel::recipe
