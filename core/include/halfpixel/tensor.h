#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "halfpixel/status.h"

namespace halfpixel {

// The numbers are those of ONNX's TensorProto.DataType.
enum class DType {
  kFloat32 = 1,
  kUint8 = 2,
  kInt8 = 3,
  kUint16 = 4,
  kInt16 = 5,
  kInt32 = 6,
  kInt64 = 7,
  kBool = 9,
  kFloat16 = 10,
  kFloat64 = 11,
  kUint32 = 12,
  kUint64 = 13,
  kComplex64 = 14,
  kComplex128 = 15,
  kBfloat16 = 16,
};

// NumPy's spelling, such as "float32".
const char* DTypeName(DType dtype);

// Bytes in one element.
size_t ElementSize(DType dtype);

inline constexpr int kMaxRank = 8;

using Shape = std::vector<int64_t>;

// Describes a tensor whose elements are packed in row-major order, in the machine's byte order.
struct TensorInfo {
  DType dtype = DType::kFloat32;
  Shape shape;

  bool operator==(const TensorInfo&) const = default;
};

// The tensor's size. Fails on a negative length and on a size that overflows.
StatusOr<int64_t> ByteSize(const TensorInfo& tensor);

}  // namespace halfpixel
