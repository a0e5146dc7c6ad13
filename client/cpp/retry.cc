#include "client/cpp/retry.h"

#include <chrono>
#include <string>
#include <thread>

#include "server/rpc/wire.h"

namespace halfpixel::client {

Status FromGrpc(const grpc::Status& status, const grpc::ClientContext& context) {
  if (status.ok()) return {};
  const auto code = static_cast<StatusCode>(status.error_code());
  const auto& trailers = context.GetServerTrailingMetadata();
  if (const auto reason = trailers.find(rpc::kReasonKey); reason != trailers.end()) {
    return {code, std::string(reason->second.data(), reason->second.size()),
            status.error_message()};
  }
  if (code == StatusCode::kUnauthenticated)
    return {code, "UNAUTHENTICATED", status.error_message()};
  // We cancel nothing, so a cancellation is a proxy's way of reporting a lost connection.
  if (code == StatusCode::kUnavailable || code == StatusCode::kCancelled) {
    return {StatusCode::kUnavailable, "UNREACHABLE", "lost the server: " + status.error_message()};
  }
  return {code, "TRANSPORT", status.error_message()};
}

bool Retries::ShouldRetry(const Status& status) {
  constexpr int kMaxFailures = 6;  // About a second and a half in all.
  if (status.code() != StatusCode::kUnavailable || failures_ == kMaxFailures) return false;
  if (failures_ > 0) std::this_thread::sleep_for(std::chrono::milliseconds(25 << failures_));
  ++failures_;
  return true;
}

}  // namespace halfpixel::client
