#include "proto/transport/parse.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <string>
#include <string_view>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

namespace pb = google::protobuf;
using pb::internal::WireFormatLite;

// About what protobuf allocates, at most, whether it knows the field or not.
constexpr int64_t kObjectBytes = 128;  // For a message, a string or a list, besides its contents.
constexpr int64_t kNumberBytes = 32;
constexpr int64_t kBoxBytes = kObjectBytes + 4 * kNumberBytes;

// For the contents of a string, an unknown field or a packed list. A varint of one byte may
// become eight.
int64_t ContentBytes(const pb::FieldDescriptor* field, int64_t length) {
  if (field == nullptr || !field->is_packable()) return length;
  const bool is_floating = field->type() == pb::FieldDescriptor::TYPE_FLOAT ||
                           field->type() == pb::FieldDescriptor::TYPE_DOUBLE;
  return is_floating ? length : 8 * length;
}

// Adds what `bytes` would take as a `type` to `total`, and stops once that is over the limit.
// The recursion is shallow, as none of our messages contains its own type.
Status AddParsedSize(std::string_view bytes, const pb::Descriptor& type, int64_t max_bytes,
                     int64_t& total) {
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
  while (input.CurrentPosition() < std::ssize(bytes)) {
    const uint32_t tag = input.ReadTag();
    const int number = WireFormatLite::GetTagFieldNumber(tag);
    const pb::FieldDescriptor* field = type.FindFieldByNumber(number);
    std::string_view nested;
    if (WireFormatLite::GetTagWireType(tag) == WireFormatLite::WIRETYPE_LENGTH_DELIMITED) {
      int length = 0;
      if (!input.ReadVarintSizeAsInt(&length) || !input.Skip(length)) return Malformed();
      const bool is_message = field != nullptr && field->message_type() != nullptr;
      if (is_message) nested = bytes.substr(input.CurrentPosition() - length, length);
      total += kObjectBytes + (is_message ? 0 : ContentBytes(field, length));
    } else {
      if (!SkipField(input, tag)) return Malformed();
      total += kNumberBytes;
    }
    if (total > max_bytes) {
      return LimitExceeded(field != nullptr ? Concat(field->name()) : Concat("field ", number),
                           ": once parsed, the request's fields would take over ", max_bytes,
                           " bytes, which is the limit");
    }
    if (!nested.empty()) {
      HP_RETURN_IF_ERROR(AddParsedSize(nested, *field->message_type(), max_bytes, total));
    }
  }
  return {};
}

}  // namespace

int64_t MaxItemBytes(int64_t max_boxes) { return kMaxParsedBytes + kBoxBytes * max_boxes; }

Status Parse(const Slices& bytes, pb::Message& message, int64_t max_bytes) {
  if (const int64_t size = TotalSize(bytes); size > max_bytes) {
    return LimitExceeded("request: all but its data takes ", size, " bytes, over the limit of ",
                         max_bytes);
  }
  const std::string flat = Flatten(bytes);
  int64_t total = 0;
  HP_RETURN_IF_ERROR(AddParsedSize(flat, *message.GetDescriptor(), max_bytes, total));
  return message.ParseFromString(flat) ? Status() : Malformed();
}

StatusOr<Slices> ParseExcept(int field_number, const Slices& bytes, pb::Message& message,
                             int64_t max_bytes) {
  HP_ASSIGN_OR_RETURN(SplitMessage split, Split(bytes, field_number));
  HP_RETURN_IF_ERROR(Parse(split.rest, message, max_bytes));
  return std::move(split.field);
}

}  // namespace halfpixel::rpc
