#pragma once

#include <type_traits>

namespace halfpixel::internal {

// Calls visit(value), with a compile-time constant if it is one of kCommon, so that the compiler
// can unroll and simplify the common cases.
template <int... kCommon, typename T, typename Visitor>
void WithConstant(T value, Visitor&& visit) {
  const bool found =
      ((value == kCommon && (visit(std::integral_constant<T, kCommon>{}), true)) || ...);
  if (!found) visit(value);
}

}  // namespace halfpixel::internal
