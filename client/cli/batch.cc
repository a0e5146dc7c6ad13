#include "client/cli/batch.h"

#include <chrono>
#include <iostream>

#include "client/cli/console.h"
#include "client/cli/formats.h"
#include "client/cli/input.h"
#include "client/cli/npy.h"
#include "core/base/errors.h"
#include "server/codec/codec.h"
#include "server/recipe/convert.h"
#include "server/recipe/spec.h"

namespace halfpixel::cli {
namespace {

// A stream reads no answers while it waits for its next item.
constexpr std::chrono::seconds kLongestSearch(1);

StatusOr<std::string> HeaderOf(const v1::OutputInfo& info) {
  if (info.format() != v1::FORMAT_TENSOR) return std::string();
  HP_ASSIGN_OR_RETURN(const TensorInfo tensor, recipe::FromProto(info.tensor()));
  return NpyHeader(tensor);
}

}  // namespace

Status Batch::Run() {
  // A server with many threads needs more items than the default to stay busy.
  StreamOptions options;
  options.max_items = std::max(options.max_items, 2 * parts_.connection.info.threads());
  while (has_more_) {
    const Status stream = parts_.connection.client.ResizeStream(
        [this] { return NextRequest(); },
        [this](const std::string& id, const StatusOr<Reply>& reply) { Finish(id, reply); },
        options);
    if (stream.ok()) continue;
    Stop(stream);
    for (const auto& entry : pending_) {
      Record({entry.second.input, Fate::kFailed, stream.reason(), stream.message()});
    }
  }
  return stop_cause_;
}

// In a long row of files that need no work it ends the stream, and Run opens another.
std::optional<Request> Batch::NextRequest() {
  const auto deadline = std::chrono::steady_clock::now() + kLongestSearch;
  while (has_more_) {
    const std::optional<Found> found = parts_.walker.Next();
    if (!found) {
      has_more_ = false;
    } else if (found->skipped) {
      Record({found->path, Fate::kSkipped, *found->skipped}, /*is_input=*/false);
    } else if (StatusOr<std::optional<Request>> request = Prepare(*found); !request.ok()) {
      Fail(found->path, request.status());
    } else if (request->has_value()) {
      return *std::move(request);
    }
    if (!pending_.empty() && std::chrono::steady_clock::now() > deadline) break;
  }
  return std::nullopt;
}

// Nothing if the file has been dealt with and recorded.
StatusOr<std::optional<Request>> Batch::Prepare(const Found& found) {
  if (!found.error.empty()) return InvalidInput(found.error);
  Pending pending{found.path, parts_.receipts.OriginOf(found.path)};
  if (parts_.arguments.resume && pending.origin) {
    HP_ASSIGN_OR_RETURN(const bool is_done, Resume(found, *pending.origin));
    if (is_done) return std::optional<Request>();
  }
  HP_ASSIGN_OR_RETURN(Request request, Load(found.path));

  // A file of no known format takes no name. It is sent for the server's word on what it is.
  pending.outputs = OutputsOf(found, request.item.has_tensor(), request.data);
  if (!pending.outputs.empty()) {
    HP_RETURN_IF_ERROR(CheckReplaceable(pending.outputs, parts_.walker));
    HP_ASSIGN_OR_RETURN(const bool is_new, Claim(found, pending.outputs));
    if (!is_new) return std::optional<Request>();
  }
  if (parts_.arguments.dry_run) {
    HP_RETURN_IF_ERROR(Plan(pending, request));
    return std::optional<Request>();
  }
  request.id = std::to_string(next_id_++);
  pending_[request.id] = std::move(pending);
  return std::optional(std::move(request));
}

// True if the file's outputs are there already.
StatusOr<bool> Batch::Resume(const Found& found, const std::string& origin) {
  HP_ASSIGN_OR_RETURN(const std::string head, ReadHead(found.path, codec::kSniffBytes));
  const std::vector<fs::path> outputs = OutputsOf(found, IsNpy(head), head);
  if (outputs.empty()) return false;
  std::optional<v1::Result> result = parts_.receipts.Find(outputs, origin);
  if (!result) return false;
  HP_ASSIGN_OR_RETURN(const bool is_new, Claim(found, outputs));
  if (!is_new) return true;
  for (const fs::path& output : outputs) parts_.destination.NoteFinished(output);

  if (parts_.report != nullptr && result->outputs().empty()) {  // The earlier run had no report.
    const StatusOr<Request> request = Load(found.path);
    const StatusOr<v1::Result> explained = request.ok() ? Explain(*request) : request.status();
    if (explained.ok()) {
      result = *explained;
    } else {
      result->add_warnings("the geometry is unknown: " + explained.status().message());
    }
  }
  Record({.input = found.path, .fate = Fate::kResumed, .outputs = outputs, .result = *result});
  return true;
}

Status Batch::Plan(const Pending& pending, const Request& request) {
  HP_ASSIGN_OR_RETURN(const v1::Result result, Explain(request));
  PrintWarnings(pending.input, result);
  if (parts_.arguments.report != "-") {
    for (const fs::path& output : pending.outputs) {
      PrintLine(std::cout, pending.input.string() + " -> " + output.string());
    }
  }
  Record({.input = pending.input,
          .fate = Fate::kPlanned,
          .outputs = pending.outputs,
          .result = result});
  return {};
}

void Batch::Finish(const std::string& id, const StatusOr<Reply>& reply) {
  const Pending pending = std::move(pending_.at(id));
  pending_.erase(id);
  if (reply.ok()) PrintWarnings(pending.input, reply->result);
  if (const Status status = reply.ok() ? Write(pending, *reply) : reply.status(); status.ok()) {
    Report({.input = pending.input, .outputs = pending.outputs, .result = reply->result});
  } else {
    Fail(pending.input, status);
  }
}

// Counts the file too, so that an interrupted run's summary agrees with the disk.
Status Batch::Write(const Pending& pending, const Reply& reply) {
  if (reply.data.size() != pending.outputs.size()) {
    return {StatusCode::kInternal, "INTERNAL",
            Concat("the server gave ", Count(std::ssize(reply.data), "output"), ", not ",
                   pending.outputs.size())};
  }
  const std::unique_lock deferred = parts_.interrupts.Defer();
  for (int i = 0; i < reply.result.outputs_size(); ++i) {
    const fs::path& path = pending.outputs[i];
    HP_RETURN_IF_ERROR(parts_.destination.CheckNotFinished(path));
    HP_ASSIGN_OR_RETURN(const std::string header, HeaderOf(reply.result.outputs(i)));
    const Status status =
        WriteAtomically(path, {header, reply.data[i]}, [&](const Descriptor& file) {
          if (!pending.origin) return Status();
          return parts_.receipts.Issue(file, path, *pending.origin, reply.result, i);
        });
    if (!status.ok()) return AboutFile("cannot write " + path.string(), status);
    parts_.destination.NoteFinished(path);
  }
  parts_.progress.Add(Fate::kResized, /*is_input=*/true);
  return {};
}

// None for a file of no known format.
std::vector<fs::path> Batch::OutputsOf(const Found& found, bool is_tensor,
                                       std::string_view head) const {
  v1::Format format = recipe::OutputFormat(parts_.order.recipe, !is_tensor);
  if (!is_tensor) {
    const std::optional<v1::Format> same = SameFormat(head);
    if (!same) return {};
    if (format == v1::FORMAT_SAME) format = *same;
  }
  return parts_.destination.PathsFor(found, format, parts_.order.item.boxes_size());
}

// False, and recorded, if the file has come before.
StatusOr<bool> Batch::Claim(const Found& found, const std::vector<fs::path>& outputs) {
  HP_ASSIGN_OR_RETURN(const bool is_new, parts_.destination.Claim(found, outputs));
  if (!is_new) Record({found.path, Fate::kSkipped, "DUPLICATE"});
  if (is_new && parts_.arguments.resume && !parts_.arguments.dry_run) {
    for (const fs::path& output : outputs) leftovers_.RemoveThoseOf(output);
  }
  return is_new;
}

StatusOr<Request> Batch::Load(const fs::path& path) const {
  return LoadInput(path, parts_.order.item, parts_.connection.info.limits().max_input_bytes());
}

StatusOr<v1::Result> Batch::Explain(const Request& request) {
  const StatusOr<v1::ExplainResponse> explanation =
      parts_.connection.client.Explain(request.item, request.data);
  if (explanation.ok()) return explanation->result();
  if (explanation.status().code() == StatusCode::kUnavailable) Stop(explanation.status());
  return explanation.status();
}

void Batch::Fail(const fs::path& input, const Status& status) {
  PrintError(AboutFile(input, status).message());
  Record({input, Fate::kFailed, status.reason(), status.message()});
  if (status.reason() == kDiskFull) {
    Stop({status.code(), kDiskFull, "the disk is full; make room, and go on with --resume"});
  }
}

void Batch::Record(const Outcome& outcome, bool is_input) {
  parts_.progress.Add(outcome.fate, is_input);
  Report(outcome);
}

void Batch::Report(const Outcome& outcome) {
  if (parts_.report == nullptr) return;
  if (const Status status = parts_.report->Add(outcome); !status.ok()) Stop(status);
}

// The items in flight still finish.
void Batch::Stop(const Status& cause) {
  has_more_ = false;
  if (stop_cause_.ok()) stop_cause_ = cause;
}

}  // namespace halfpixel::cli
