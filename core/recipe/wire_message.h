#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

namespace halfpixel::recipe {

// A view of a serialised protobuf message, read by field number with no schema. Nothing is copied
// or indexed, so a model's weights cost neither time nor memory.
//
// Malformed bytes read as absent fields, and so does everything once too many fields have been
// read. Nested messages share the `Reading`: a caller checks it once, at the end.
class WireMessage {
 public:
  enum class Encoding { kVarint, kFixed32, kFixed64 };

  struct Reading {
    int64_t fields_left = 0;  // Each look-up reads all the fields of its message.
    bool damaged = false;

    bool ok() const { return !damaged && fields_left > 0; }
  };

  WireMessage(std::string_view bytes, Reading* reading) : bytes_(bytes), reading_(reading) {}

  // A singular field's last value. A number is given as its bits.
  std::string_view String(int number) const;
  std::optional<WireMessage> Message(int number) const;
  std::optional<uint64_t> Bits(int number) const;

  // At most the first `limit` values of a repeated field. Numbers may be packed or not.
  std::vector<std::string_view> Strings(int number, size_t limit) const;
  std::vector<uint64_t> Numbers(int number, Encoding encoding, size_t limit) const;

  void ForEachMessage(int number, const std::function<void(const WireMessage&)>& visit) const;

 private:
  struct Value {
    bool is_delimited = false;
    std::string_view bytes;
    uint64_t bits = 0;
  };

  void ForEachValue(int number, const std::function<void(const Value&)>& visit) const;

  std::string_view bytes_;
  Reading* reading_;
};

}  // namespace halfpixel::recipe
