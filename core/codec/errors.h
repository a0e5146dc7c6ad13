// The codecs' errors, and the ways in which C libraries' and C++'s failures become them.
#pragma once

#include <csetjmp>
#include <exception>
#include <new>

#include "core/base/errors.h"
#include "core/codec/codec.h"

namespace halfpixel::codec {

template <typename... Parts>
Status Unsupported(const Parts&... parts) {
  return {StatusCode::kInvalidArgument, "UNSUPPORTED_FORMAT", Concat("image: ", parts...)};
}

template <typename... Parts>
Status Damaged(const Format& format, const Parts&... parts) {
  return {StatusCode::kInvalidArgument, "DAMAGED_IMAGE",
          Concat("image: damaged ", format.display_name, ": ", parts...)};
}

inline Status TruncatedHeader(const Format& format) {
  return Damaged(format, "the file is truncated before its pixels");
}

inline Status OutOfImageMemory() {
  return {StatusCode::kResourceExhausted, "OUT_OF_MEMORY", "image: out of memory"};
}

template <typename... Parts>
Status Internal(const Parts&... parts) {
  return {StatusCode::kInternal, "INTERNAL", Concat(parts...)};
}

// Runs calls into a library that fails by longjmp to `jump`, and returns false if it did. The jump
// skips destructors, so `calls` must hold no object that has one.
template <typename Calls>
bool RunUnlessJump(std::jmp_buf& jump, const Calls& calls) {
  if (setjmp(jump) != 0) return false;
  calls();
  return true;
}

// Runs `work`, which returns a Status or a StatusOr, and turns an exception into an error.
template <typename Work>
auto CatchExceptions(const Work& work) -> decltype(work()) {
  try {
    return work();
  } catch (const std::bad_alloc&) {
    return OutOfImageMemory();
  } catch (const std::exception& error) {
    return Internal("image: ", error.what());
  }
}

}  // namespace halfpixel::codec
