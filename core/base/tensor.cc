#include "halfpixel/tensor.h"

#include <array>

#include "core/base/errors.h"

namespace halfpixel {
namespace {

struct DTypeFacts {
  const char* name;
  size_t bytes;
};

DTypeFacts FactsOf(DType dtype) {
  static constexpr DTypeFacts kUnknown = {"unknown", 0};
  static constexpr std::array<DTypeFacts, 17> kByNumber = {{
      kUnknown,
      {"float32", 4},
      {"uint8", 1},
      {"int8", 1},
      {"uint16", 2},
      {"int16", 2},
      {"int32", 4},
      {"int64", 8},
      {"string", 0},
      {"bool", 1},
      {"float16", 2},
      {"float64", 8},
      {"uint32", 4},
      {"uint64", 8},
      {"complex64", 8},
      {"complex128", 16},
      {"bfloat16", 2},
  }};
  const auto number = static_cast<size_t>(dtype);
  return number < kByNumber.size() ? kByNumber[number] : kUnknown;
}

}  // namespace

const char* DTypeName(DType dtype) { return FactsOf(dtype).name; }

size_t ElementSize(DType dtype) { return FactsOf(dtype).bytes; }

std::string ShapeText(const Shape& shape) {
  std::string text = "[";
  for (size_t i = 0; i < shape.size(); ++i) {
    text += (i == 0 ? "" : ", ") + std::to_string(shape[i]);
  }
  return text + "]";
}

StatusOr<int64_t> ByteSize(const TensorInfo& tensor) {
  auto bytes = static_cast<int64_t>(ElementSize(tensor.dtype));
  if (bytes == 0) {
    return InvalidInput("dtype: ", DTypeName(tensor.dtype),
                        " is not supported; use a numeric type or bool");
  }
  bool empty = false;
  bool overflows = false;
  for (const int64_t length : tensor.shape) {
    if (length < 0) {
      return InvalidInput("shape: ", ShapeText(tensor.shape), " has a negative length");
    }
    empty |= length == 0;
    overflows |= __builtin_mul_overflow(bytes, length, &bytes);
  }
  if (empty) return int64_t{0};
  if (overflows) {
    return LimitExceeded("shape: ", ShapeText(tensor.shape), " of ", DTypeName(tensor.dtype),
                         " is over the limit of 2^63 bytes");
  }
  return bytes;
}

}  // namespace halfpixel
