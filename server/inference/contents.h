// The protocol's datatypes, and its ways of writing a tensor's elements.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/status.h"
#include "halfpixel/tensor.h"
#include "proto/transport/wire.h"

namespace halfpixel::inference {

inline constexpr char kBytes[] = "BYTES";

// For any datatype but BYTES.
StatusOr<DType> ParseDatatype(std::string_view name);

// Requires a type that the protocol has: any but the complex ones.
const char* DatatypeName(DType dtype);

// The elements of a BYTES tensor, from its raw form or from an InferTensorContents. Both fail
// unless there are exactly `count`, and copy nothing.
StatusOr<std::vector<rpc::Slices>> SplitRawBytes(const rpc::Slices& raw, int64_t count);
StatusOr<std::vector<rpc::Slices>> SplitTypedBytes(const rpc::Slices& contents, int64_t count);

// The raw form of the numbers in an InferTensorContents. Fails unless there are exactly `count`,
// each of which `dtype` can hold.
StatusOr<rpc::Slices> PackNumbers(const rpc::Slices& contents, DType dtype, int64_t count);

}  // namespace halfpixel::inference
