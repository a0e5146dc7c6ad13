#include "server/rpc/assembler.h"

#include <algorithm>
#include <utility>

#include "core/base/errors.h"

namespace halfpixel::rpc {
namespace {

constexpr size_t kMaxIdBytes = 1024;
// An id that is too long still goes back with its error, unless keeping it would cost too much.
constexpr size_t kMaxReturnedIdBytes = 4096;

StatusOr<job::Spec> ToSpec(v1::ItemStart& start) {
  if (start.id().size() > kMaxIdBytes) {
    return InvalidInput("start.id: ", start.id().size(), " bytes are over the limit of ",
                        kMaxIdBytes);
  }
  if (start.total_bytes() < 0) {
    return InvalidInput("start.total_bytes: ", start.total_bytes(), " is negative");
  }
  job::Spec spec{.item = std::move(*start.mutable_item()), .streamed_bytes = start.total_bytes()};
  if (start.has_timeout()) {
    constexpr double kLongestSeconds = 1e9;  // Still fits in nanoseconds.
    const double seconds = start.timeout().seconds() + start.timeout().nanos() * 1e-9;
    if (seconds <= 0) return InvalidInput("start.timeout: ", seconds, " s is not above 0");
    spec.timeout = std::chrono::ceil<std::chrono::nanoseconds>(
        std::chrono::duration<double>(std::min(seconds, kLongestSeconds)));
  }
  return spec;
}

}  // namespace

Assembler::Step Assembler::Take(v1::ResizeStreamRequest head, int64_t data_bytes) {
  Step step;
  if (head.has_start()) {
    Begin(head.start().id(), step);
    StatusOr<job::Spec> spec = ToSpec(*head.mutable_start());
    if (spec.ok()) {
      total_bytes_ = missing_bytes_ = *spec->streamed_bytes;
      step.spec = *std::move(spec);
    } else {
      Refuse(spec.status(), step);
    }
  }
  Count(data_bytes, step);
  return step;
}

Assembler::Step Assembler::TakeDamaged(const Status& error, std::optional<std::string> id) {
  Step step;
  if (id) Begin(*std::move(id), step);
  Refuse(error, step);
  return step;
}

void Assembler::Begin(std::string id, Step& step) {
  step.cut_short = CutShort("the next item started");
  step.new_id = id.size() <= kMaxReturnedIdBytes ? std::move(id) : "";
  state_ = State::kArriving;
}

void Assembler::Count(int64_t data_bytes, Step& step) {
  if (state_ != State::kArriving) {
    if (data_bytes == 0) return;
    Refuse(InvalidInput("data: ", data_bytes, " bytes belong to no item; send `start`"), step);
  } else if (data_bytes > missing_bytes_) {
    Refuse(InvalidInput("data: more than the ", total_bytes_, " bytes of start.total_bytes"), step);
  } else {
    step.keeps_data = true;
    missing_bytes_ -= data_bytes;
    if (missing_bytes_ == 0) state_ = State::kBetweenItems;
  }
}

// With no item arriving, the error is an answer with an empty id.
void Assembler::Refuse(const Status& error, Step& step) {
  const State was = std::exchange(state_, State::kDropping);
  if (was == State::kDropping) return;
  if (was == State::kBetweenItems) step.new_id = "";
  step.spec.reset();
  step.error = error;
}

Status Assembler::CutShort(const char* event) {
  if (std::exchange(state_, State::kDropping) != State::kArriving) return {};
  return InvalidInput("data: ", event, " after ", total_bytes_ - missing_bytes_, " of the ",
                      total_bytes_, " bytes of start.total_bytes");
}

}  // namespace halfpixel::rpc
