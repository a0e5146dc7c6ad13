#include <fmt/core.h>

#include <chrono>
#include <iostream>
#include <map>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/console.h"
#include "client/cli/destination.h"
#include "client/cli/formats.h"
#include "client/cli/input.h"
#include "client/cli/item.h"
#include "client/cli/npy.h"
#include "client/cli/walker.h"
#include "core/base/errors.h"
#include "server/recipe/convert.h"
#include "server/recipe/spec.h"

namespace halfpixel::cli {
namespace {

Status WriteOutput(const fs::path& path, const v1::OutputInfo& info, std::string_view data) {
  std::string header;
  if (info.format() == v1::FORMAT_TENSOR) {
    HP_ASSIGN_OR_RETURN(const TensorInfo tensor, recipe::FromProto(info.tensor()));
    header = NpyHeader(tensor);
  }
  const Status status = WriteAtomically(path, {header, data});
  return status.ok() ? status : AboutFile("cannot write " + path.string(), status);
}

// Feeds the inputs to a stream as it asks for them, and writes its answers.
class Batch {
 public:
  Batch(const Arguments& arguments, Order order, Destination destination, int64_t max_input_bytes)
      : walker_(arguments.inputs, arguments.output),
        order_(std::move(order)),
        destination_(std::move(destination)),
        max_input_bytes_(max_input_bytes) {}

  std::optional<Request> NextRequest() {
    while (const std::optional<Found> found = walker_.Next()) {
      StatusOr<std::optional<Request>> request = Prepare(*found);
      if (!request.ok()) {
        Fail(found->path, request.status());
      } else if (request->has_value()) {
        return *std::move(request);
      } else {
        ++skipped_;
      }
    }
    return std::nullopt;
  }

  void Finish(const std::string& id, const StatusOr<Reply>& reply) {
    const Pending pending = std::move(pending_.at(id));
    pending_.erase(id);
    if (const Status status = reply.ok() ? Write(pending, *reply) : reply.status(); status.ok()) {
      ++resized_;
    } else {
      Fail(pending.input, status);
    }
  }

  // After the server is lost.
  void AbandonPending() {
    failed_ += static_cast<int64_t>(pending_.size());
    pending_.clear();
  }

  std::string Summary() const {
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
    std::string summary =
        fmt::format("Resized {} in {:.2f} s", Count(resized_, "file"), elapsed.count());
    if (failed_ > 0) summary += fmt::format(", {} failed", failed_);
    if (skipped_ > 0) summary += fmt::format(", {} skipped", skipped_);
    return summary;
  }

  bool any_failed() const { return failed_ > 0; }

 private:
  struct Pending {
    fs::path input;
    std::vector<fs::path> outputs;
  };

  // Nothing if the file is to be skipped.
  StatusOr<std::optional<Request>> Prepare(const Found& found) {
    if (!found.error.empty()) return InvalidInput(found.error);
    if (found.skipped) return std::optional<Request>();
    HP_ASSIGN_OR_RETURN(Request request, LoadInput(found.path, order_.item, max_input_bytes_));

    // A file of no known format takes no name. It is sent for the server's word on what it is.
    Pending pending{found.path};
    if (const std::optional<v1::Format> format = OutputFormatOf(request)) {
      HP_ASSIGN_OR_RETURN(pending.outputs,
                          destination_.Claim(found, *format, request.item.boxes_size()));
      if (pending.outputs.empty()) return std::optional<Request>();
    }
    request.id = std::to_string(next_id_++);
    pending_[request.id] = std::move(pending);
    return std::optional(std::move(request));
  }

  std::optional<v1::Format> OutputFormatOf(const Request& request) const {
    if (request.item.has_tensor()) return recipe::OutputFormat(order_.recipe, false);
    const std::optional<v1::Format> same = SameFormat(request.data);
    const v1::Format format = recipe::OutputFormat(order_.recipe, true);
    return !same || format == v1::FORMAT_SAME ? same : format;
  }

  static Status Write(const Pending& pending, const Reply& reply) {
    if (reply.data.size() != pending.outputs.size()) {
      return {StatusCode::kInternal, "INTERNAL",
              Concat("the server gave ", Count(std::ssize(reply.data), "output"), ", not ",
                     pending.outputs.size())};
    }
    PrintWarnings(pending.input, reply.result);
    for (int i = 0; i < reply.result.outputs_size(); ++i) {
      HP_RETURN_IF_ERROR(WriteOutput(pending.outputs[i], reply.result.outputs(i), reply.data[i]));
    }
    return {};
  }

  void Fail(const fs::path& input, const Status& status) {
    PrintError(AboutFile(input, status).message());
    ++failed_;
  }

  Walker walker_;
  Order order_;
  Destination destination_;
  int64_t max_input_bytes_;
  std::map<std::string, Pending> pending_;
  int64_t next_id_ = 0;

  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  int64_t resized_ = 0;
  int64_t failed_ = 0;
  int64_t skipped_ = 0;
};

}  // namespace

StatusOr<int> RunResize(const Arguments& arguments) {
  HP_ASSIGN_OR_RETURN(v1::Item item, ParseItem(arguments));
  HP_ASSIGN_OR_RETURN(Destination destination, Destination::Create(arguments));
  if (const std::optional<v1::Format> format = destination.file_format()) {
    item.mutable_overrides()->mutable_output()->set_format(*format);
  }
  HP_ASSIGN_OR_RETURN(const Connection connection, Connection::Open(arguments));
  HP_ASSIGN_OR_RETURN(Order order,
                      CompleteItem(item, arguments, connection.Presets(), v1::FORMAT_SAME));

  Batch batch(arguments, std::move(order), std::move(destination),
              connection.info.limits().max_input_bytes());
  // A server with many threads needs more items than the default to stay busy.
  StreamOptions options;
  options.max_items = std::max(options.max_items, 2 * connection.info.threads());
  const Status stream = connection.client.ResizeStream(
      [&batch] { return batch.NextRequest(); },
      [&batch](const std::string& id, const StatusOr<Reply>& reply) { batch.Finish(id, reply); },
      options);
  if (!stream.ok()) {
    PrintError("stopped before the end: " + stream.message());
    batch.AbandonPending();
  }
  std::cout << batch.Summary() << "\n";
  return stream.ok() && !batch.any_failed() ? kExitSuccess : kExitFailure;
}

}  // namespace halfpixel::cli
