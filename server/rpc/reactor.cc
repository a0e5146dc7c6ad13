#include "server/rpc/reactor.h"

#include <grpc/grpc.h>
#include <grpc/grpc_security.h>
#include <unicode/utf8.h>

#include <chrono>
#include <string>
#include <utility>

#include "server/rpc/traceparent.h"

namespace halfpixel::rpc {
namespace {

// Also puts the reason in the call's trailers. A status travels as metadata, which clients cap at
// 8 KiB, and escaping can triple its length.
grpc::Status ToGrpc(const Status& status, grpc::CallbackServerContext& context) {
  constexpr size_t kMaxMessageBytes = 2000;
  if (!status.ok()) context.AddTrailingMetadata(kReasonKey, status.reason());
  std::string message = status.message();
  if (message.size() > kMaxMessageBytes) {
    int32_t cut = kMaxMessageBytes;
    U8_SET_CP_START(reinterpret_cast<const uint8_t*>(message.data()), 0, cut);
    message.replace(cut, std::string::npos, "...");
  }
  return {static_cast<grpc::StatusCode>(status.code()), message};
}

// Tells connections apart. gRPC gives all the peers of a Unix socket one name, but each its own
// authentication context.
admission::ClientId ConnectionOf(grpc::CallbackServerContext& context) {
  grpc_auth_context* const authentication = grpc_call_auth_context(context.c_call());
  const auto address = reinterpret_cast<uintptr_t>(authentication);
  grpc_auth_context_release(authentication);
  return address;
}

class Refusal final : public Reactor {
 public:
  explicit Refusal(const grpc::Status& status) { Finish(status); }

 private:
  void OnDone() override { delete this; }
};

// Its Call owns it.
class GrpcTransport final : public Reactor, public Transport {
 public:
  GrpcTransport(Call& call, grpc::CallbackServerContext& context)
      : call_(call),
        context_(context),
        core_call_(context.c_call()),
        deadline_(context.deadline()) {
    grpc_call_ref(core_call_);
  }

  ~GrpcTransport() override { grpc_call_unref(core_call_); }

  void Read() override { StartRead(&incoming_); }

  void Write(const grpc::ByteBuffer& message) override {
    outgoing_ = message;
    StartWrite(&outgoing_);
  }

  void Finish(const Status& status) override { Reactor::Finish(ToGrpc(status, context_)); }

  void WriteAndFinish(const grpc::ByteBuffer& message) override {
    outgoing_ = message;
    StartWriteAndFinish(&outgoing_, {}, grpc::Status::OK);
  }

  void Cancel(const Status& status) override {
    grpc_call_cancel_with_status(core_call_, static_cast<grpc_status_code>(status.code()),
                                 status.message().c_str(), nullptr);
  }

  bool deadline_has_passed() const override {
    return std::chrono::system_clock::now() >= deadline_;
  }

 private:
  void OnReadDone(bool ok) override {
    if (ok) return call_.OnRead(TakeSlices(incoming_));
    context_.IsCancelled() ? call_.OnCancelled() : call_.OnRead(std::nullopt);
  }

  void OnWriteDone(bool ok) override {
    outgoing_.Clear();
    call_.OnWritten(ok);
  }

  void OnCancel() override { call_.OnCancelled(); }

  void OnDone() override {
    outgoing_.Clear();
    call_.OnDone();
  }

  Call& call_;
  grpc::CallbackServerContext& context_;  // Valid only until OnDone.
  grpc_call* const core_call_;            // Cancel may come just after that.
  const std::chrono::system_clock::time_point deadline_;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
};

}  // namespace

job::Caller Identify(grpc::CallbackServerContext& context) {
  job::Caller caller{.client = ConnectionOf(context), .peer = context.peer()};
  const auto& metadata = context.client_metadata();
  if (const auto found = metadata.find("traceparent"); found != metadata.end()) {
    caller.traceparent = ValidTraceparent({found->second.data(), found->second.size()});
  }
  return caller;
}

Reactor* BeginCall(const std::shared_ptr<Call>& call, grpc::CallbackServerContext& context) {
  auto transport = std::make_unique<GrpcTransport>(*call, context);
  Reactor* const reactor = transport.get();
  call->Begin(std::move(transport), Identify(context));
  return reactor;
}

Reactor* RefuseUnread(const Status& error, grpc::CallbackServerContext& context) {
  return new Refusal(ToGrpc(error, context));
}

}  // namespace halfpixel::rpc
