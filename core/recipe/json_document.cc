#include "core/recipe/json_document.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/spelling.h"
#include "core/recipe/text.h"

namespace halfpixel::recipe {
namespace {

// Far above any real document. Parsing costs memory and time mostly for each value.
constexpr size_t kMaxJsonBytes = size_t{1} << 20;
constexpr size_t kMaxValues = size_t{1} << 15;
constexpr size_t kMaxDepth = 64;

// Finds what building the document would hide or not survive: repeated keys, deep nesting and too
// many values.
class SyntaxCheck : public Json::json_sax_t {
 public:
  bool null() override { return Count(); }
  bool boolean(bool) override { return Count(); }
  bool number_integer(number_integer_t) override { return Count(); }
  bool number_unsigned(number_unsigned_t) override { return Count(); }
  bool number_float(number_float_t, const string_t&) override { return Count(); }
  bool string(string_t&) override { return Count(); }
  bool binary(binary_t&) override { return Count(); }
  bool start_object(size_t) override { return Open(); }
  bool start_array(size_t) override { return Open(); }
  bool end_object() override { return Close(); }
  bool end_array() override { return Close(); }

  bool key(string_t& key) override {
    return keys_.back().insert(key).second || Fail(Concat("the key ", Quoted(key), " is repeated"));
  }

  // The library's message is "[its error id] where: what; last read: 'raw bytes'".
  bool parse_error(size_t, const std::string&, const Json::exception& error) override {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    constexpr size_t kMaxMessageBytes = 300;
    return Fail(
        std::string(message.substr(0, std::min(message.find("; last read"), kMaxMessageBytes))));
  }

  const Status& problem() const { return problem_; }

 private:
  bool Count() {
    if (++values_ <= kMaxValues) return true;
    problem_ = LimitExceeded("a JSON document of over ", kMaxValues, " values is over the limit");
    return false;
  }

  bool Open() {
    if (!Count()) return false;
    keys_.emplace_back();
    return keys_.size() <= kMaxDepth || Fail(Concat("nested more than ", kMaxDepth, " deep"));
  }

  bool Close() {
    keys_.pop_back();
    return true;
  }

  bool Fail(const std::string& problem) {
    problem_ = InvalidRecipe("invalid JSON: ", problem);
    return false;
  }

  std::vector<std::set<std::string>> keys_;
  size_t values_ = 0;
  Status problem_;
};

}  // namespace

bool LooksLikeJson(std::string_view text) {
  if (TextDecoder(text).has_mark()) return true;
  const size_t start = text.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && (text[start] == '{' || text[start] == '[');
}

StatusOr<Json> ParseJsonObject(std::string_view text) {
  if (text.size() > kMaxJsonBytes) {
    return LimitExceeded("a JSON document of ", text.size(), " bytes is over the limit of ",
                         kMaxJsonBytes);
  }
  const StatusOr<std::string> utf8 = TextDecoder(text).Decode(text, /*is_last=*/true);
  if (!utf8.ok()) return InvalidRecipe(utf8.status().message());
  SyntaxCheck check;
  if (!Json::sax_parse(*utf8, static_cast<Json::json_sax_t*>(&check))) {
    return check.problem();
  }
  Json document = Json::parse(*utf8, nullptr, /*allow_exceptions=*/false);
  if (!document.is_object()) return Unexpected(document, "an object", "the document");
  return {std::move(document)};
}

const Json* Find(const Json& object, const std::string& key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? nullptr : &*found;
}

Status Unexpected(const Json& value, std::string_view what, std::string_view path) {
  const std::string found = value.is_object()   ? "an object"
                            : value.is_array()  ? Concat("a list of ", value.size())
                            : value.is_string() ? Quoted(value.get_ref<const std::string&>())
                                                : value.dump();
  return InvalidRecipe(path, ": expected ", what, ", not ", found);
}

StatusOr<bool> AsBool(const Json& value, std::string_view path) {
  if (!value.is_boolean()) return Unexpected(value, "true or false", path);
  return value.get<bool>();
}

StatusOr<int64_t> AsInteger(const Json& value, std::string_view path) {
  if (value.is_number_float()) {
    const double number = value.get<double>();
    if (number == std::trunc(number) && std::abs(number) < 0x1p63) {
      return static_cast<int64_t>(number);
    }
  } else if (value.is_number_unsigned() ? value.get<uint64_t>() >> 63 == 0 : value.is_number()) {
    return value.get<int64_t>();
  }
  return Unexpected(value, "a whole number of up to 63 bits", path);
}

StatusOr<double> AsNumber(const Json& value, std::string_view path) {
  if (value.is_number()) return value.get<double>();
  if (value == "NaN") return std::numeric_limits<double>::quiet_NaN();
  if (value == "Infinity") return std::numeric_limits<double>::infinity();
  if (value == "-Infinity") return -std::numeric_limits<double>::infinity();
  return Unexpected(value, "a number", path);
}

StatusOr<float> AsFloat(const Json& value, std::string_view path) {
  HP_ASSIGN_OR_RETURN(const double number, AsNumber(value, path));
  const auto rounded = static_cast<float>(number);
  if (std::isfinite(number) && !std::isfinite(rounded)) {
    return Unexpected(value, "a number that float32 can hold", path);
  }
  return rounded;
}

StatusOr<std::string> AsString(const Json& value, std::string_view path) {
  if (!value.is_string()) return Unexpected(value, "a string", path);
  return value.get<std::string>();
}

Status CheckKeys(const Json& object, const std::vector<std::string>& known, std::string_view path) {
  if (!object.is_object())
    return Unexpected(object, "an object with keys from " + Join(known), path);
  for (const auto& [key, value] : object.items()) {
    if (!value.is_null() && std::find(known.begin(), known.end(), key) == known.end()) {
      return InvalidRecipe("unknown key ", Quoted(FieldPath(path, key)), Suggest(key, known));
    }
  }
  return {};
}

}  // namespace halfpixel::recipe
