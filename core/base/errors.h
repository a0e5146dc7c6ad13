// Building and passing on errors, for all of halfpixel's own code.
#pragma once

#include <sstream>
#include <string>
#include <utility>

#include "halfpixel/status.h"
#include "halfpixel/tensor.h"

namespace halfpixel {

template <typename... Parts>
std::string Concat(const Parts&... parts) {
  std::ostringstream text;
  text.precision(9);  // Enough to tell any two float32 values apart.
  (text << ... << parts);
  return text.str();
}

// Such as "[1, 3, 224, 224]".
std::string ShapeText(const Shape& shape);

// The request asks for something invalid. The message starts with the field: "onnx.scales: ...".
template <typename... Parts>
Status InvalidRecipe(const Parts&... parts) {
  return {StatusCode::kInvalidArgument, "INVALID_RECIPE", Concat(parts...)};
}

// The input's bytes or their description are wrong.
template <typename... Parts>
Status InvalidInput(const Parts&... parts) {
  return {StatusCode::kInvalidArgument, "INVALID_INPUT", Concat(parts...)};
}

// A setting of the program, rather than of one item, is wrong.
template <typename... Parts>
Status InvalidOption(const Parts&... parts) {
  return {StatusCode::kInvalidArgument, "INVALID_OPTION", Concat(parts...)};
}

template <typename... Parts>
Status LimitExceeded(const Parts&... parts) {
  return {StatusCode::kResourceExhausted, "LIMIT_EXCEEDED", Concat(parts...)};
}

}  // namespace halfpixel

#define HP_RETURN_IF_ERROR(expression)                                   \
  do {                                                                   \
    if (::halfpixel::Status hp_status = (expression); !hp_status.ok()) { \
      return hp_status;                                                  \
    }                                                                    \
  } while (false)

#define HP_PASTE_INNER(a, b) a##b
#define HP_PASTE(a, b) HP_PASTE_INNER(a, b)

// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define HP_ASSIGN_OR_RETURN(target, expression)       \
  auto HP_PASTE(hp_result_, __LINE__) = (expression); \
  if (!HP_PASTE(hp_result_, __LINE__).ok()) {         \
    return HP_PASTE(hp_result_, __LINE__).status();   \
  }                                                   \
  target = *std::move(HP_PASTE(hp_result_, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
