#include "proto/transport/wire.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <grpcpp/support/proto_buffer_reader.h>

#include <algorithm>
#include <string>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

using google::protobuf::internal::WireFormatLite;
using google::protobuf::io::CodedInputStream;
using google::protobuf::io::CodedOutputStream;

// Protobuf lets a later value of a field replace an earlier one. Each costs us a pass.
constexpr int kMaxOccurrences = 16;
// Bounds the time of a pass. A reply has a field for each box, and no other message comes close.
constexpr int kMaxFields = 1 << 16;

uint32_t LengthDelimitedTag(int field_number) {
  return WireFormatLite::MakeTag(field_number, WireFormatLite::WIRETYPE_LENGTH_DELIMITED);
}

// Appends the bytes [begin, end) of `from`.
void AppendRange(const Slices& from, int64_t begin, int64_t end, Slices& to) {
  for (const grpc::Slice& slice : from) {
    const auto size = static_cast<int64_t>(slice.size());
    const int64_t first = std::max<int64_t>(begin, 0);
    const int64_t last = std::min(end, size);
    if (first < last) to.push_back(slice.sub(first, last));
    begin -= size;
    end -= size;
  }
}

}  // namespace

Status Malformed() {
  return {StatusCode::kInvalidArgument, "MALFORMED_REQUEST",
          "the message is not valid protobuf of the method's type"};
}

int64_t TotalSize(const Slices& slices) {
  int64_t total = 0;
  for (const grpc::Slice& slice : slices) total += slice.size();
  return total;
}

std::string Flatten(const Slices& slices) {
  std::string flat;
  flat.reserve(TotalSize(slices));
  for (const grpc::Slice& slice : slices) flat += AsChars(slice);
  return flat;
}

Slices Range(const Slices& slices, int64_t begin, int64_t end) {
  Slices range;
  AppendRange(slices, begin, end, range);
  return range;
}

Slices TakeSlices(grpc::ByteBuffer& buffer) {
  Slices slices;
  if (!buffer.Dump(&slices).ok()) slices.clear();
  buffer.Clear();
  return slices;
}

bool SkipField(CodedInputStream& input, uint32_t tag) {
  return WireFormatLite::GetTagWireType(tag) != WireFormatLite::WIRETYPE_START_GROUP &&
         WireFormatLite::SkipField(&input, tag);
}

StatusOr<SplitMessage> Split(const Slices& message, int field_number) {
  grpc::ByteBuffer buffer(message.data(), message.size());
  grpc::ProtoBufferReader reader(&buffer);
  CodedInputStream input(&reader);
  const int64_t size = TotalSize(message);

  SplitMessage split;
  int rest_begin = 0;
  for (int fields = 0; input.CurrentPosition() < size; ++fields) {
    if (fields == kMaxFields) return LimitExceeded("the message has over ", kMaxFields, " fields");
    const int field_begin = input.CurrentPosition();
    const uint32_t tag = input.ReadTag();
    if (tag != LengthDelimitedTag(field_number)) {
      if (!SkipField(input, tag)) return Malformed();
      continue;
    }
    int length = 0;
    if (++split.occurrences > kMaxOccurrences || !input.ReadVarintSizeAsInt(&length) ||
        length > size - input.CurrentPosition() || !input.Skip(length)) {
      return Malformed();
    }
    AppendRange(message, rest_begin, field_begin, split.rest);
    rest_begin = input.CurrentPosition();
    split.field.clear();
    AppendRange(message, rest_begin - length, rest_begin, split.field);
  }
  AppendRange(message, rest_begin, size, split.rest);
  return split;
}

grpc::Slice Borrow(std::string_view bytes, std::shared_ptr<const void> owner) {
  using Owner = std::shared_ptr<const void>;
  return {const_cast<char*>(bytes.data()), bytes.size(),
          [](void* held) { delete static_cast<Owner*>(held); }, new Owner(std::move(owner))};
}

MessageBuilder::MessageBuilder(const google::protobuf::MessageLite& head) {
  slices_.emplace_back(head.SerializeAsString());
}

MessageBuilder& MessageBuilder::Add(int field_number, const Slices& value) {
  uint8_t header[16];
  uint8_t* end = CodedOutputStream::WriteTagToArray(LengthDelimitedTag(field_number), header);
  end = CodedOutputStream::WriteVarint64ToArray(TotalSize(value), end);
  slices_.emplace_back(header, end - header);
  slices_.insert(slices_.end(), value.begin(), value.end());
  return *this;
}

}  // namespace halfpixel::rpc
