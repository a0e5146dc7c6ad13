// From a stream's raw messages to prepared items. An input is a protobuf message, each of whose
// length-delimited fields is one message of the stream. The field's number picks the events.
#include <google/protobuf/unknown_field_set.h>

#include <algorithm>
#include <optional>
#include <string>

#include "core/pipeline/runner.h"
#include "proto/transport/parse.h"
#include "server/job/estimate.h"
#include "server/rpc/assembler.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/meter.h"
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
      Require(step.spec.has_value() == step.error.ok(), "a new item has a spec or an error");
      missing_bytes_ = step.spec ? *step.spec->streamed_bytes : 0;
    } else {
      Require(step.cut_short.ok() && !step.spec, "only a new item ends another");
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

StatusOr<rpc::Slices> Parse(const rpc::Slices& message, v1::ResizeStreamRequest& head) {
  const int64_t limit = rpc::MaxItemBytes(Limits().max_boxes);
  const int64_t size = rpc::TotalSize(message);
  const Meter meter;
  StatusOr<rpc::Slices> data =
      rpc::ParseExcept(v1::ResizeStreamRequest::kDataFieldNumber, message, head, limit);
  meter.RequireWithin("Parse", size + limit, job::EstimateTimeToScan(size));
  return data;
}

// Reading an image file's headers is the target `image`'s matter.
void Prepare(const v1::Item& item) {
  static const auto runner = *pipeline::Runner::Create({.backend = "scalar", .threads = 1});
  const int64_t stated_bytes = pipeline::EstimateDescriptionBytes(item);
  const Meter meter;
  const StatusOr<pipeline::Work> work = runner->Prepare(item, {});
  meter.RequireWithin("Prepare", stated_bytes, job::EstimateTimeToScan(stated_bytes));
  if (!work.ok()) RequireRefusal(work.status());
}

void Check(std::string_view input) {
  using google::protobuf::UnknownField;
  google::protobuf::UnknownFieldSet records;
  if (!records.ParseFromString(std::string(input))) return;
  rpc::Assembler assembler;
  Ledger ledger;
  constexpr int kMaxMessages = 16;  // More would only slow the search.
  for (int i = 0; i < std::min(records.field_count(), kMaxMessages); ++i) {
    if (records.field(i).type() != UnknownField::TYPE_LENGTH_DELIMITED) continue;
    const int events = records.field(i).number();
    const std::string_view message = records.field(i).length_delimited();
    v1::ResizeStreamRequest head;
    const StatusOr<rpc::Slices> data = Parse(Cut(message, events / 4), head);
    if (data.ok()) {
      CompareWithProtobuf(message, head, *data);
      const Step step = assembler.Take(head, rpc::TotalSize(*data));
      ledger.Follow(step, rpc::TotalSize(*data));
      if (step.spec) Prepare(step.spec->item);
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
  halfpixel::fuzz::Check(halfpixel::fuzz::AsText(data, size));
  return 0;
}
