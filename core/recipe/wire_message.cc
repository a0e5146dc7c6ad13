#include "core/recipe/wire_message.h"

#include <google/protobuf/io/coded_stream.h>

#include <limits>

namespace halfpixel::recipe {
namespace {

using google::protobuf::io::CodedInputStream;
using Encoding = WireMessage::Encoding;

enum WireType : uint32_t { kVarint = 0, kFixed64 = 1, kDelimited = 2, kFixed32 = 5 };

CodedInputStream StreamOf(std::string_view bytes) {
  return CodedInputStream(reinterpret_cast<const uint8_t*>(bytes.data()),
                          static_cast<int>(bytes.size()));
}

bool AtEnd(const CodedInputStream& stream, std::string_view bytes) {
  return static_cast<size_t>(stream.CurrentPosition()) == bytes.size();
}

bool ReadNumber(CodedInputStream& stream, Encoding encoding, uint64_t& bits) {
  if (encoding == Encoding::kVarint) return stream.ReadVarint64(&bits);
  if (encoding == Encoding::kFixed64) return stream.ReadLittleEndian64(&bits);
  uint32_t narrow = 0;
  const bool ok = stream.ReadLittleEndian32(&narrow);
  bits = narrow;
  return ok;
}

bool ReadDelimited(CodedInputStream& stream, std::string_view all, std::string_view& bytes) {
  int size = 0;
  if (!stream.ReadVarintSizeAsInt(&size)) return false;
  bytes = all.substr(stream.CurrentPosition(), size);
  return stream.Skip(size);
}

}  // namespace

void WireMessage::ForEachValue(int number, const std::function<void(const Value&)>& visit) const {
  if (bytes_.size() > static_cast<size_t>(std::numeric_limits<int>::max()))
    reading_->damaged = true;
  if (!reading_->ok()) return;
  CodedInputStream stream = StreamOf(bytes_);
  while (reading_->ok() && !AtEnd(stream, bytes_)) {
    --reading_->fields_left;
    const uint32_t tag = stream.ReadTag();
    const uint32_t type = tag & 7;
    const auto field = static_cast<int>(tag >> 3);
    Value value{.is_delimited = type == kDelimited};
    const bool ok = (type == kVarint && ReadNumber(stream, Encoding::kVarint, value.bits)) ||
                    (type == kFixed32 && ReadNumber(stream, Encoding::kFixed32, value.bits)) ||
                    (type == kFixed64 && ReadNumber(stream, Encoding::kFixed64, value.bits)) ||
                    (type == kDelimited && ReadDelimited(stream, bytes_, value.bytes));
    if (!ok || field == 0) {
      reading_->damaged = true;
    } else if (field == number) {
      visit(value);
    }
  }
}

std::string_view WireMessage::String(int number) const {
  std::string_view last;
  ForEachValue(number, [&](const Value& value) { last = value.bytes; });
  return last;
}

std::optional<WireMessage> WireMessage::Message(int number) const {
  std::optional<WireMessage> last;
  ForEachMessage(number, [&](const WireMessage& message) { last = message; });
  return last;
}

std::optional<uint64_t> WireMessage::Bits(int number) const {
  std::optional<uint64_t> last;
  ForEachValue(number, [&](const Value& value) {
    if (!value.is_delimited) last = value.bits;
  });
  return last;
}

std::vector<std::string_view> WireMessage::Strings(int number, size_t limit) const {
  std::vector<std::string_view> strings;
  ForEachValue(number, [&](const Value& value) {
    if (strings.size() < limit) strings.push_back(value.bytes);
  });
  return strings;
}

std::vector<uint64_t> WireMessage::Numbers(int number, Encoding encoding, size_t limit) const {
  std::vector<uint64_t> numbers;
  ForEachValue(number, [&](const Value& value) {
    if (!value.is_delimited && numbers.size() < limit) numbers.push_back(value.bits);
    CodedInputStream packed = StreamOf(value.bytes);
    while (reading_->ok() && numbers.size() < limit && !AtEnd(packed, value.bytes)) {
      reading_->damaged = !ReadNumber(packed, encoding, numbers.emplace_back());
    }
  });
  return numbers;
}

void WireMessage::ForEachMessage(int number,
                                 const std::function<void(const WireMessage&)>& visit) const {
  ForEachValue(number, [&](const Value& value) {
    if (value.is_delimited) visit(WireMessage(value.bytes, reading_));
  });
}

}  // namespace halfpixel::recipe
