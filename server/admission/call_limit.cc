#include "server/admission/call_limit.h"

#include <iterator>

namespace halfpixel::admission {

CallLimit::Permit CallLimit::TryAcquire(ClientId client) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = open_by_client_.find(client);
    const bool has_its_part =
        found != open_by_client_.end() && found->second * std::ssize(open_by_client_) >= shared_;
    if (open_ >= (has_its_part ? shared_ : total_)) return nullptr;
    ++open_by_client_[client];
    ++open_;
  }
  return {this, [client](CallLimit* limit) { limit->Release(client); }};
}

void CallLimit::Release(ClientId client) {
  const std::lock_guard lock(mutex_);
  --open_;
  if (--open_by_client_[client] == 0) open_by_client_.erase(client);
}

}  // namespace halfpixel::admission
