// What unary calls and streams share. Both are headers: a source that uses gRPC is slow to build.
#pragma once

#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <cstdint>
#include <functional>
#include <string_view>

#include "loadtest/load/check.h"
#include "loadtest/load/driver.h"

namespace halfpixel::load {

// A completion queue's tag points to one. It is given the operation's `ok`.
using Handler = std::function<void(bool)>;

struct Session {
  const Sample& SampleOf(int64_t item) const { return *load.samples[item % load.samples.size()]; }

  grpc::GenericStub Stub(int64_t turn) const {
    return grpc::GenericStub(load.channels[turn % load.channels.size()]);
  }

  void Settle(int64_t item, AnswerCheck& check) {
    if (const Status status = check.Finish(); !status.ok()) return ledger.Fail(item, status);
    ledger.Succeed(item, std::ssize(SampleOf(item).request.data), check.size_bytes());
  }

  const Load load;
  Ledger ledger{load.schedule};
  grpc::CompletionQueue queue;
};

// Samples outlive every call, so their bytes are sent and compared in place.
inline grpc::Slice InPlace(std::string_view bytes) {
  return {bytes.data(), bytes.size(), grpc::Slice::STATIC_SLICE};
}

inline Status Unreadable() {
  return {StatusCode::kInternal, "TRANSPORT", "the server's answer cannot be parsed"};
}

}  // namespace halfpixel::load
