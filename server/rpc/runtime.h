#pragma once

#include <grpc/grpc.h>

#include <mutex>

namespace halfpixel::rpc {

// Keeps gRPC initialised until the process ends. Otherwise the last channel or server to go tears
// it down, and that waits up to 10 s for a poller if a socket's buffer was recently full.
inline void PinGrpcRuntime() {
  static std::once_flag once;
  std::call_once(once, grpc_init);
}

}  // namespace halfpixel::rpc
