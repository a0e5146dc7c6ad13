// JSON as people save it, and typed values from it, for the recipe reader and the importers.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/recipe/spelling.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/recipe.pb.h"

namespace halfpixel::recipe {

using Json = nlohmann::json;

// Whether the text opens as a JSON object or list does, after any byte order mark.
bool LooksLikeJson(std::string_view text);

// Takes UTF-8, or what a byte order mark names. Refuses all but an object, and repeated keys.
StatusOr<Json> ParseJsonObject(std::string_view text);

// The value under `key`, or null if it is absent or is JSON's null.
const Json* Find(const Json& object, const std::string& key);

// "`path`: expected `what`, not `value`".
Status Unexpected(const Json& value, std::string_view what, std::string_view path);

StatusOr<bool> AsBool(const Json& value, std::string_view path);
StatusOr<int64_t> AsInteger(const Json& value, std::string_view path);  // 224.0 will do.
StatusOr<double> AsNumber(const Json& value, std::string_view path);    // Also "NaN", "Infinity".
StatusOr<float> AsFloat(const Json& value, std::string_view path);
StatusOr<std::string> AsString(const Json& value, std::string_view path);

// The value under `key`, read by one of the functions above, or else `fallback`.
template <typename T>
StatusOr<T> Lookup(const Json& object, std::string_view path, const std::string& key,
                   StatusOr<T> (*read)(const Json&, std::string_view),
                   std::type_identity_t<T> fallback) {
  const Json* value = Find(object, key);
  if (value == nullptr) return fallback;
  return read(*value, FieldPath(path, key));
}

// Refuses the first key that is not null and not in `known`, and suggests the closest.
Status CheckKeys(const Json& object, const std::vector<std::string>& known, std::string_view path);

// FromJson, for a document that is already parsed.
StatusOr<v1::Recipe> ReadRecipe(const Json& document);

}  // namespace halfpixel::recipe
