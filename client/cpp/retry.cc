#include "client/cpp/retry.h"

#include <grpcpp/client_context.h>
#include <grpcpp/support/status.h>

#include <algorithm>
#include <random>
#include <string>
#include <thread>
#include <utility>

#include "proto/transport/wire.h"

namespace halfpixel::client {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kLongestPause{1000};

// Retries are rare, and a seeded generator would repeat itself in forked workers.
milliseconds WithJitter(milliseconds longest) {
  std::random_device random;
  return milliseconds(std::uniform_int_distribution(longest.count() / 2, longest.count())(random));
}

// A proxy that loses the server cancels the call (we cancel nothing), ends it with no status, which
// is UNKNOWN, or resets it, which gRPC tells from its own errors only in words.
bool IsLostConnection(const grpc::Status& status) {
  const grpc::StatusCode code = status.error_code();
  if (code == grpc::StatusCode::INTERNAL) {
    return status.error_message().find("RST_STREAM") != std::string::npos;
  }
  return code == grpc::StatusCode::UNAVAILABLE || code == grpc::StatusCode::CANCELLED ||
         code == grpc::StatusCode::UNKNOWN;
}

}  // namespace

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
  if (IsLostConnection(status)) {
    return {StatusCode::kUnavailable, "UNREACHABLE", "lost the server: " + status.error_message()};
  }
  return {code, "TRANSPORT", status.error_message()};
}

std::optional<milliseconds> Retries::PauseAfter(const Status& status) {
  if (status.code() != StatusCode::kUnavailable) return std::nullopt;
  if (status.reason() == rpc::kMoveOn && !std::exchange(moved_on_, true)) return milliseconds(0);
  const auto now = std::chrono::steady_clock::now();
  if (!first_failure_) first_failure_ = now;
  const milliseconds left = timeout_ - std::chrono::floor<milliseconds>(now - *first_failure_);
  if (left.count() <= 0) return std::nullopt;
  const milliseconds longest = std::exchange(pause_, std::min(2 * pause_, kLongestPause));
  return std::min(WithJitter(longest), left);
}

bool Retries::ShouldRetry(const Status& status) {
  const std::optional<milliseconds> pause = PauseAfter(status);
  if (pause) std::this_thread::sleep_for(*pause);
  return pause.has_value();
}

}  // namespace halfpixel::client
