#include "server/inference/exchange.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/base/errors.h"
#include "core/recipe/field_names.h"
#include "server/inference/contents.h"

namespace halfpixel::inference {
namespace {

using Outcomes = std::vector<std::shared_ptr<Outputs>>;
using Output = oip::ModelInferResponse::InferOutputTensor;

// What a response may take besides its outputs' data: names, the id and warnings; and for each
// input, a length or a row of the grid.
constexpr int64_t kHeadBytes = 4096;
constexpr size_t kMaxWarningBytes = 2048;
constexpr int64_t kBytesForEachInput = 24;

std::vector<pipeline::Pieces> ToPieces(std::vector<rpc::Slices> inputs) {
  std::vector<pipeline::Pieces> pieces;
  pieces.reserve(inputs.size());
  for (rpc::Slices& input : inputs) pieces.push_back(rpc::ToPieces(std::move(input)));
  return pieces;
}

job::BatchOrder TakeOrder(Inquiry& inquiry, int64_t max_message_bytes) {
  job::BatchOrder order{.item = std::move(inquiry.settings.item),
                        .timeout = inquiry.settings.timeout};
  // It has no effect, may be long, and would be copied for each input.
  order.item.mutable_recipe()->clear_description();
  order.max_output_bytes =
      max_message_bytes - kHeadBytes - kBytesForEachInput * std::ssize(inquiry.inputs);
  if (inquiry.kind == Inquiry::Kind::kPaddedFiles) {
    order.hint = ". UINT8 with one or two axes holds files; for pixels, set input_layout to hw";
  }
  order.inputs = ToPieces(std::exchange(inquiry.inputs, {}));
  if (!inquiry.expand) return order;
  order.expand = [expand = std::exchange(inquiry.expand,
                                         nullptr)]() -> StatusOr<std::vector<pipeline::Pieces>> {
    HP_ASSIGN_OR_RETURN(std::vector<rpc::Slices> inputs, expand());
    return ToPieces(std::move(inputs));
  };
  return order;
}

void Describe(const char* datatype, const Shape& shape, Output& output) {
  output.set_datatype(datatype);
  output.mutable_shape()->Assign(shape.begin(), shape.end());
}

rpc::Slices AddPictures(const Outcomes& outcomes, Inquiry::Kind kind, Output& output) {
  const v1::OutputInfo& first = outcomes.front()->result.outputs(0);
  const bool are_files = first.format() != v1::FORMAT_TENSOR;
  if (are_files) {
    Describe(kBytes, {std::ssize(outcomes)}, output);
  } else {
    const Shape shape(first.tensor().shape().begin(), first.tensor().shape().end());
    Describe(DatatypeName(static_cast<DType>(first.tensor().dtype())),
             kind == Inquiry::Kind::kOperand ? shape : Stack(shape, std::ssize(outcomes)), output);
  }
  rpc::Slices data;
  for (const std::shared_ptr<Outputs>& outcome : outcomes) {
    const std::string_view bytes = outcome->data.front().chars();
    const auto length = static_cast<uint32_t>(bytes.size());
    if (are_files) data.emplace_back(&length, sizeof length);
    if (!bytes.empty()) data.push_back(rpc::Borrow(bytes, outcome));
  }
  return data;
}

rpc::Slices AddGrids(const Outcomes& outcomes, Output& output) {
  Describe(DatatypeName(DType::kInt64), {std::ssize(outcomes), 3}, output);
  rpc::Slices data;
  for (const std::shared_ptr<Outputs>& outcome : outcomes) {
    const auto& grid = outcome->result.outputs(0).geometry().patch_grid();
    data.emplace_back(grid.data(), grid.size() * sizeof(int64_t));
  }
  return data;
}

// Each once, a line each, as many as fit.
std::string JoinWarnings(const Inquiry& inquiry, const Outcomes& outcomes) {
  std::string lines;
  const auto add = [&lines](const std::string& warning) {
    if (lines.size() + warning.size() >= kMaxWarningBytes) return;
    if (lines.find(warning) == std::string::npos) lines += (lines.empty() ? "" : "\n") + warning;
  };
  for (const std::string& warning : inquiry.settings.warnings) add(warning);
  for (const std::shared_ptr<Outputs>& outcome : outcomes) {
    for (const std::string& warning : outcome->result.warnings()) add(warning);
  }
  return lines;
}

void MarkFinal(oip::ModelInferResponse& response) {
  (*response.mutable_parameters())["triton_final_response"].set_bool_param(true);
}

}  // namespace

Exchange::Exchange(const rpc::Slices& message, rpc::Backend& backend,
                   std::shared_ptr<const job::Job::Context> context, job::Clock::duration waited) {
  Request request;
  const Status parsed = ParseRequest(message, request);
  id_ = request.head.id();
  batch_ = std::make_shared<job::Batch>(std::move(context), id_, waited);
  if (!parsed.ok()) {
    batch_->Fail(parsed);
    return;
  }
  const pipeline::Runner& runner = backend.workshop.runner;
  const RequestLimits limits{runner.limits().max_boxes, backend.options.max_message_bytes};
  const auto head_bytes = static_cast<int64_t>(request.head.SpaceUsedLong());
  auto unpack = [&runner, limits, request = std::move(request),
                 inquiry = inquiry_]() -> StatusOr<job::BatchOrder> {
    HP_ASSIGN_OR_RETURN(*inquiry, Interpret(request, runner.catalog(), limits));
    return TakeOrder(*inquiry, limits.max_raw_bytes);
  };
  batch_->Start(rpc::TotalSize(message) + head_bytes, std::move(unpack));
}

rpc::Slices Exchange::Response(bool in_stream) const {
  const Outcomes& outcomes = batch_->outcomes();
  oip::ModelInferResponse head;
  head.set_model_name(inquiry_->model);
  head.set_model_version(kModelVersion);
  head.set_id(id_);
  if (in_stream) MarkFinal(head);
  if (const std::string warnings = JoinWarnings(*inquiry_, outcomes); !warnings.empty()) {
    (*head.mutable_parameters())["warnings"].set_string_param(recipe::WithParameterNames(warnings));
  }
  std::vector<rpc::Slices> contents;
  for (const std::string& name : inquiry_->outputs) {
    Output& output = *head.add_outputs();
    output.set_name(name);
    contents.push_back(name == kGrid ? AddGrids(outcomes, output)
                                     : AddPictures(outcomes, inquiry_->kind, output));
  }
  rpc::MessageBuilder response(head);
  for (const rpc::Slices& data : contents) {
    response.Add(oip::ModelInferResponse::kRawOutputContentsFieldNumber, data);
  }
  return response.slices();
}

grpc::ByteBuffer Exchange::StreamResponse() const {
  oip::ModelStreamInferResponse head;
  const Status& status = batch_->status();
  if (status.ok()) {
    return rpc::MessageBuilder(head)
        .Add(oip::ModelStreamInferResponse::kInferResponseFieldNumber, Response(/*in_stream=*/true))
        .Build();
  }
  // Triton's client shows only the text, so that has the id and the code too.
  head.set_error_message(Concat(id_.empty() ? "" : Concat("[request id: ", id_, "] "),
                                StatusCodeName(status.code()), " (", status.reason(),
                                "): ", status.message()));
  head.mutable_infer_response()->set_id(id_);
  MarkFinal(*head.mutable_infer_response());
  return rpc::MessageBuilder(head).Build();
}

}  // namespace halfpixel::inference
