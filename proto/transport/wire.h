// Protobuf messages whose bulk bytes stay in gRPC's slices. The client library uses this too.
#pragma once

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/message_lite.h>
#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/status.h"

namespace halfpixel::rpc {

using Slices = std::vector<grpc::Slice>;

inline constexpr char kServiceName[] = "halfpixel.v1.Resizer";
inline constexpr char kResizeMethod[] = "/halfpixel.v1.Resizer/Resize";
inline constexpr char kResizeStreamMethod[] = "/halfpixel.v1.Resizer/ResizeStream";
inline constexpr char kExplainMethod[] = "/halfpixel.v1.Resizer/Explain";
inline constexpr char kImportRecipeMethod[] = "/halfpixel.v1.Resizer/ImportRecipe";
inline constexpr char kGetServerInfoMethod[] = "/halfpixel.v1.Resizer/GetServerInfo";

inline constexpr char kReasonKey[] = "halfpixel-reason";
inline constexpr char kMoveOn[] = "MOVE_ON";
inline constexpr size_t kChunkBytes = size_t{1} << 20;

Status Malformed();

int64_t TotalSize(const Slices& slices);

inline std::string_view AsChars(const grpc::Slice& slice) {
  return {reinterpret_cast<const char*>(slice.begin()), slice.size()};
}

std::string Flatten(const Slices& slices);

// The bytes [begin, end), not copied.
Slices Range(const Slices& slices, int64_t begin, int64_t end);

// Leaves `buffer` empty.
Slices TakeSlices(grpc::ByteBuffer& buffer);

// Skips the value that follows `tag`. Fails on a group, which proto3 does not have and which could
// hold any number of fields.
bool SkipField(google::protobuf::io::CodedInputStream& input, uint32_t tag);

struct SplitMessage {
  Slices field;  // The field's last value.
  Slices rest;   // The message without it.
  int occurrences = 0;
};

// Cuts a length-delimited field, which may occur only a few times, out of a message. Copies
// nothing.
StatusOr<SplitMessage> Split(const Slices& message, int field_number);

// A slice of `bytes` that keeps their `owner` alive.
grpc::Slice Borrow(std::string_view bytes, std::shared_ptr<const void> owner);

// Builds a message out of `head` and length-delimited fields that are not copied.
class MessageBuilder {
 public:
  explicit MessageBuilder(const google::protobuf::MessageLite& head);

  MessageBuilder& Add(int field_number, const Slices& value);
  grpc::ByteBuffer Build() const { return {slices_.data(), slices_.size()}; }
  const Slices& slices() const { return slices_; }

 private:
  Slices slices_;
};

}  // namespace halfpixel::rpc
