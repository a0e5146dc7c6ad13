#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "server/admission/fair_queue.h"

namespace halfpixel::admission {

// A counting semaphore for open calls that one client cannot exhaust. Thread-safe.
class CallLimit {
 public:
  // Counts as one open call until it is destroyed. Must not outlive the limit.
  using Permit = std::shared_ptr<void>;

  // Up to `shared` calls are open to anyone. The rest, up to `total`, are kept for clients that
  // have less than an equal part of the shared ones.
  CallLimit(int64_t shared, int64_t total) : shared_(shared), total_(total) {}

  // Null if the client may open no more.
  Permit TryAcquire(ClientId client);

 private:
  void Release(ClientId client);

  const int64_t shared_;
  const int64_t total_;
  std::mutex mutex_;
  std::unordered_map<ClientId, int64_t> open_by_client_;
  int64_t open_ = 0;
};

}  // namespace halfpixel::admission
