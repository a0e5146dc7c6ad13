#pragma once

#include <grpc/grpc.h>

#include <mutex>

namespace halfpixel::rpc {

// Keeps gRPC initialised until the process ends. Otherwise the last channel or server to go tears
// it down, and that waits up to 10 s for a poller if a socket's buffer was recently full.
inline void PinGrpcRuntime() {
  static std::once_flag once;
  std::call_once(once, [] {
    grpc_init();
    // The last channel or server to go would also destroy the event engine, and gRPC 1.51 aborts if
    // that closes a descriptor under its poller. A server that never starts holds the engine.
    [[maybe_unused]] static grpc_server* volatile holder = grpc_server_create(nullptr, nullptr);
  });
}

}  // namespace halfpixel::rpc
