// Reading how a call ended, and deciding whether to try again.
#pragma once

#include <chrono>
#include <optional>

#include "halfpixel/status.h"

namespace grpc {
class ClientContext;
class Status;
}  // namespace grpc

namespace halfpixel::client {

// With the server's reason, or one of ours if the error came from the transport.
Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context);

// The retry rule of resizer.proto.
class Retries {
 public:
  explicit Retries(std::chrono::milliseconds timeout) : timeout_(timeout) {}

  // How long to wait before trying again after `status`, or nothing to give up.
  std::optional<std::chrono::milliseconds> PauseAfter(const Status& status);

  // Whether to try again after `status`. Takes the pause first.
  bool ShouldRetry(const Status& status);

  // An attempt got something done, so the server is there.
  void NoteProgress() { *this = Retries(timeout_); }

 private:
  std::chrono::milliseconds timeout_;
  std::chrono::milliseconds pause_{50};
  std::optional<std::chrono::steady_clock::time_point> first_failure_;
  bool moved_on_ = false;
};

}  // namespace halfpixel::client
