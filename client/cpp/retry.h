// Reading how a call ended, and deciding whether to try again.
#pragma once

#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include "halfpixel/status.h"

namespace halfpixel::client {

// With the server's reason, or one of ours if the error came from the transport.
Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context);

class Retries {
 public:
  // Whether to try again after `status`. Waits first, longer each time, but not the first time.
  bool ShouldRetry(const Status& status);

  // An attempt got something done, so the server is there.
  void NoteProgress() { failures_ = 0; }

 private:
  int failures_ = 0;
};

}  // namespace halfpixel::client
