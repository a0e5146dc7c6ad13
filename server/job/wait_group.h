#pragma once

#include <future>
#include <memory>

namespace halfpixel::job {

// Lets the owner of something wait until no other thread can still use it. Thread-safe.
class WaitGroup {
 public:
  using Token = std::shared_ptr<void>;

  WaitGroup() {
    auto released = std::make_shared<std::promise<void>>();
    all_released_ = released->get_future();
    own_token_ = Token(this, [released](void* /*group*/) { released->set_value(); });
    tokens_ = own_token_;
  }

  Token NewToken() const { return tokens_.lock(); }

  // Returns once every token has been destroyed. Call it once.
  void Wait() {
    own_token_.reset();
    all_released_.wait();
  }

 private:
  std::future<void> all_released_;
  Token own_token_;
  std::weak_ptr<void> tokens_;
};

}  // namespace halfpixel::job
