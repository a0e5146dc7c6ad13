// What the fuzz targets share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <string_view>

#include "halfpixel/status.h"

// Each target defines this, and libFuzzer calls it with every input.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);

namespace halfpixel::fuzz {

// A broken promise ends the run, and libFuzzer saves the input.
inline void Require(bool holds, std::string_view promise) {
  if (holds) return;
  std::fprintf(stderr, "Broken promise: %.*s\n", static_cast<int>(promise.size()), promise.data());
  std::abort();
}

inline void RequireOk(const Status& status) { Require(status.ok(), status.message()); }

// Bad input is the caller's fault, and the error says why.
inline void RequireRefusal(const Status& status) {
  Require(status.code() == StatusCode::kInvalidArgument ||
              status.code() == StatusCode::kResourceExhausted,
          status.message());
  Require(!status.message().empty(), "a refusal has a message");
}

inline std::string_view AsText(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// Reads decisions from an input. Past its end, every byte is 0.
class Choices {
 public:
  explicit Choices(std::string_view bytes) : rest_(bytes) {}

  bool empty() const { return rest_.empty(); }

  std::string_view Bytes(size_t count) {
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  template <typename T>
  T Any() {
    T value{};
    const std::string_view bytes = Bytes(sizeof value);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  // From 0 to count - 1, for a count of up to 256.
  int Below(int count) { return Any<uint8_t>() % count; }

  // False for a byte of 0, so that a short input makes a plain request.
  bool OneIn(int count) { return Below(count) == count - 1; }

  template <typename Enum>
  Enum UpTo(Enum last) {
    return static_cast<Enum>(Below(static_cast<int>(last) + 1));
  }

  template <typename T>
  T Of(std::initializer_list<T> options) {
    return options.begin()[Below(static_cast<int>(options.size()))];
  }

 private:
  std::string_view rest_;
};

}  // namespace halfpixel::fuzz
