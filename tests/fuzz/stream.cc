// Chunk assembly, from a stream's raw messages to whole items. An input is a series of records:
// a byte of events, the size of the transport's slices, the message's size, and the message.
#include <google/protobuf/stubs/logging.h>

#include <optional>
#include <string>

#include "server/rpc/assembler.h"
#include "server/rpc/wire.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/slices.h"

namespace halfpixel::fuzz {
namespace {

using Step = rpc::Assembler::Step;

// Holds the assembler to its word: an item gets all its bytes and no more, or else one error.
class Ledger {
 public:
  bool is_open() const { return missing_bytes_.has_value(); }
  void Drop() { missing_bytes_.reset(); }

  void CutShort(const Status& error) {
    Require(is_open() == !error.ok(), "an unfinished item, and no other, is cut short");
    Drop();
  }

  void Follow(const Step& step, int64_t data_bytes) {
    if (step.new_id) {
      CutShort(step.cut_short);
      Require(step.order.has_value() == step.error.ok(), "a new item has an order or an error");
      missing_bytes_ = step.order ? step.order->input_bytes : 0;
    } else {
      Require(step.cut_short.ok() && !step.order, "only a new item ends another");
    }
    if (!step.error.ok()) {
      Require(is_open() && !step.keeps_data, "an item gets one error, and no data with it");
      RequireRefusal(step.error);
      return Drop();
    }
    if (!step.keeps_data) return Require(!is_open() || data_bytes == 0, "no data is lost");
    Require(is_open() && data_bytes <= *missing_bytes_, "data stays within total_bytes");
    *missing_bytes_ -= data_bytes;
    if (missing_bytes_ == 0) Drop();
  }

 private:
  std::optional<int64_t> missing_bytes_;
};

void CompareWithProtobuf(std::string_view message, const v1::ResizeStreamRequest& head,
                         const rpc::Slices& data) {
  v1::ResizeStreamRequest whole;
  if (!whole.ParseFromString(std::string(message))) return;
  Require(whole.data() == rpc::Flatten(data), "the data that protobuf finds");
  whole.clear_data();
  Require(whole.SerializeAsString() == head.SerializeAsString(), "the head that protobuf finds");
}

void Check(Choices input) {
  rpc::Assembler assembler;
  Ledger ledger;
  while (!input.empty()) {
    const int events = input.Below(4);
    const size_t slice_bytes = 1 + input.Below(256);
    const std::string_view message = input.Bytes(input.Below(256));
    v1::ResizeStreamRequest head;
    const StatusOr<rpc::Slices> data = rpc::ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber,
                                                        Cut(message, slice_bytes), head);
    if (data.ok()) {
      CompareWithProtobuf(message, head, *data);
      ledger.Follow(assembler.Take(head, rpc::TotalSize(*data)), rpc::TotalSize(*data));
    } else {
      const auto id = (events & 1) != 0 ? std::optional<std::string>("id") : std::nullopt;
      ledger.Follow(assembler.TakeDamaged(data.status(), id), 0);
    }
    if ((events & 2) != 0) {
      assembler.Drop();
      ledger.Drop();
    }
    Require(assembler.expects_data() == ledger.is_open(), "data is expected while some is missing");
  }
  ledger.CutShort(assembler.Close());
}

}  // namespace
}  // namespace halfpixel::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const google::protobuf::LogSilencer quiet;  // About strings that are not UTF-8.
  halfpixel::fuzz::Check(halfpixel::fuzz::Choices(halfpixel::fuzz::AsText(data, size)));
  return 0;
}
