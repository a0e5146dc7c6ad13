#include <string>
#include <utility>

#include "core/pipeline/messages.h"
#include "server/rpc/assembler.h"
#include "server/rpc/stream_call.h"

namespace halfpixel::rpc {
namespace {

// The id in a request that could not be parsed whole, so that its error reaches the right item.
std::optional<std::string> SalvageId(const Slices& request) {
  const StatusOr<SplitMessage> outer = Split(request, v1::ResizeStreamRequest::kStartFieldNumber);
  if (!outer.ok() || outer->field.empty()) return std::nullopt;
  v1::ItemStart start;
  if (!ParseExcept(v1::ItemStart::kItemFieldNumber, outer->field, start, kMaxParsedBytes).ok())
    return "";
  return start.id();
}

// Cuts a finished job's answer into messages.
class ChunkedAnswer final : public Answer {
 public:
  using Answer::Answer;

  grpc::ByteBuffer NextMessage() override {
    v1::ResizeStreamResponse head;
    head.set_id(job().id());
    if (const Status& status = job().status(); !status.ok()) {
      head.mutable_error()->set_code(static_cast<int>(status.code()));
      head.mutable_error()->set_reason(status.reason());
      head.mutable_error()->set_message(status.message());
      head.set_last(is_complete_ = true);
      return MessageBuilder(head).Build();
    }
    const std::shared_ptr<Outputs>& outputs = job().outputs().front();
    if (output_ == 0 && offset_ == 0) {
      *head.mutable_result() = std::move(outputs->result);
      *head.mutable_timings() = pipeline::ToProto(outputs->timings);
    }
    const Slices chunk = NextChunk(outputs);
    head.set_last(is_complete_ = output_ == outputs->data.size());
    return MessageBuilder(head).Add(v1::ResizeStreamResponse::kDataFieldNumber, chunk).Build();
  }

 private:
  Slices NextChunk(const std::shared_ptr<Outputs>& outputs) {
    Slices chunk;
    for (size_t room = kChunkBytes; room > 0 && output_ < outputs->data.size();) {
      const std::string_view output = outputs->data[output_].chars();
      const std::string_view piece = output.substr(offset_, room);
      if (!piece.empty()) chunk.push_back(Borrow(piece, outputs));
      room -= piece.size();
      offset_ += piece.size();
      if (offset_ == output.size()) {
        ++output_;
        offset_ = 0;
      }
    }
    return chunk;
  }

  size_t output_ = 0;
  size_t offset_ = 0;
};

class ResizeStreamCall final : public StreamCall {
 public:
  explicit ResizeStreamCall(ServerState& server) : StreamCall(server, {}) {}

 private:
  bool AwaitsData() const override {
    const std::shared_ptr<job::Job> newest = newest_.lock();
    return newest && newest->state() == job::Job::State::kReceiving;
  }

  void OnInputClosed() override { FailNewest(assembler_.Close()); }

  void Take(const Slices& message) override {
    if (assembler_.expects_data() && NewestHasFailed()) assembler_.Drop();
    v1::ResizeStreamRequest head;
    StatusOr<Slices> data = ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber, message, head,
                                        server_.max_item_bytes);
    if (data.ok()) {
      Assembler::Step step = assembler_.Take(std::move(head), TotalSize(*data));
      Follow(std::move(step), *std::move(data));
    } else {
      Follow(assembler_.TakeDamaged(data.status(), SalvageId(message)), {});
    }
  }

  void Follow(Assembler::Step step, Slices data) {
    FailNewest(step.cut_short);
    if (step.new_id && !AddAnswer(*std::move(step.new_id))) return;
    FailNewest(step.error);
    const std::shared_ptr<job::Job> newest = newest_.lock();
    if (!newest || !step.keeps_data) return;
    if (step.spec) {
      step.spec->inputs.push_back(ToPieces(std::move(data)));
      newest->Start(*std::move(step.spec));
    } else {
      newest->Append(ToPieces(std::move(data)));
    }
  }

  bool AddAnswer(std::string id) {
    const std::shared_ptr<job::Job> job = BeginItem(std::move(id));
    if (!job) return false;
    Await(std::make_unique<ChunkedAnswer>(job));
    newest_ = job;
    return true;
  }

  bool NewestHasFailed() const {
    const std::shared_ptr<job::Job> newest = newest_.lock();
    return !newest || newest->done();
  }

  void FailNewest(const Status& error) {
    if (error.ok()) return;
    if (const std::shared_ptr<job::Job> newest = newest_.lock()) newest->Fail(error);
  }

  Assembler assembler_;
  std::weak_ptr<job::Job> newest_;
};

}  // namespace

std::shared_ptr<Call> NewResizeStreamCall(ServerState& server) {
  return std::make_shared<ResizeStreamCall>(server);
}

}  // namespace halfpixel::rpc
