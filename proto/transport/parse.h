// Parsing a client's message within a limit on the memory that the result takes.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>

#include "halfpixel/status.h"
#include "proto/transport/wire.h"

namespace halfpixel::rpc {

// Limits for Parse: on a request that only names something, and on any other without boxes.
inline constexpr int64_t kMaxNameBytes = int64_t{1} << 12;
inline constexpr int64_t kMaxParsedBytes = int64_t{1} << 20;

// The limit on a request with an Item, which leaves room for its boxes.
int64_t MaxItemBytes(int64_t max_boxes);

// Two bytes on the wire can become a hundred in memory. So this first adds up what the fields will
// take, and refuses the message unparsed if that, or its own size, is over `max_bytes`.
Status Parse(const Slices& bytes, google::protobuf::Message& message, int64_t max_bytes);

// Parses all of `bytes` but one field, and returns that field's value.
StatusOr<Slices> ParseExcept(int field_number, const Slices& bytes,
                             google::protobuf::Message& message, int64_t max_bytes);

}  // namespace halfpixel::rpc
