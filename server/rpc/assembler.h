// Telling which item each message of a ResizeStream belongs to. Uses no gRPC.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "halfpixel/status.h"
#include "halfpixel/v1/resizer.pb.h"
#include "server/job/spec.h"

namespace halfpixel::rpc {

// Keeps no bytes. An item that begins is given exactly `Spec::streamed_bytes` unless it gets an
// error first, and gets at most one error.
class Assembler {
 public:
  // What one message means, to be acted on in this order.
  struct Step {
    Status cut_short;                   // An error for the item that was arriving.
    std::optional<std::string> new_id;  // An item begins, and is due one answer.
    std::optional<job::Spec> spec;      // Set with `new_id`, unless there is an `error`.
    Status error;                       // For the newest item.
    bool keeps_data = false;            // The message's data is the newest item's next bytes.
  };

  // `head` is the message without its data.
  Step Take(v1::ResizeStreamRequest head, int64_t data_bytes);

  // For a message that could not be parsed. `id` is set if it seemed to start an item.
  Step TakeDamaged(const Status& error, std::optional<std::string> id);

  // The stream has closed. Returns the error for the item that was arriving, if one was.
  Status Close() { return CutShort("the stream closed"); }

  // The newest item has failed, so what remains of it is dropped, up to the next start.
  void Drop() { state_ = State::kDropping; }

  bool expects_data() const { return state_ == State::kArriving; }

 private:
  enum class State { kBetweenItems, kArriving, kDropping };

  void Begin(std::string id, Step& step);
  void Count(int64_t data_bytes, Step& step);
  void Refuse(const Status& error, Step& step);
  Status CutShort(const char* event);

  State state_ = State::kBetweenItems;
  int64_t total_bytes_ = 0;
  int64_t missing_bytes_ = 0;
};

}  // namespace halfpixel::rpc
