// How flags and recipe files spell enum values: MODE_LINEAR is "linear", and LIBRARY_PILLOW_12 is
// "pillow@12".
#pragma once

#include <google/protobuf/generated_enum_reflection.h>

#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/status.h"

namespace halfpixel::recipe {

// An unknown number is spelt as its digits.
std::string Spell(const google::protobuf::EnumDescriptor& type, int number);

// Every value but the unspecified one.
std::vector<std::string> Spellings(const google::protobuf::EnumDescriptor& type);

// The error starts with `field`, suggests the closest value and lists them all.
StatusOr<int> ParseEnum(const google::protobuf::EnumDescriptor& type, std::string_view text,
                        std::string_view field);

template <typename Enum>
std::string Spell(Enum value) {
  return Spell(*google::protobuf::GetEnumDescriptor<Enum>(), value);
}

template <typename Enum>
std::vector<std::string> Spellings() {
  return Spellings(*google::protobuf::GetEnumDescriptor<Enum>());
}

template <typename Enum>
StatusOr<Enum> ParseEnum(std::string_view text, std::string_view field) {
  StatusOr<int> number = ParseEnum(*google::protobuf::GetEnumDescriptor<Enum>(), text, field);
  if (!number.ok()) return number.status();
  return static_cast<Enum>(*number);
}

// The end of a message about an unknown word: `; did you mean "linear"? Known: nearest, linear`.
std::string Suggest(std::string_view word, const std::vector<std::string>& known);

std::string Lower(std::string_view text);

// Such as "nearest, linear".
std::string Join(const std::vector<std::string>& words);

// Such as "spatial.filter". `parent` is empty at the top.
std::string FieldPath(std::string_view parent, std::string_view name);

// In double quotes, cut short and made printable: for text that came from a document or a client.
std::string Quoted(std::string_view text);

}  // namespace halfpixel::recipe
