// NumPy's .npy format, versions 1 to 3.
#pragma once

#include <string>
#include <string_view>

#include "halfpixel/status.h"
#include "halfpixel/tensor.h"

namespace halfpixel::cli {

struct NpyArray {
  TensorInfo tensor;
  std::string data;           // Row-major and little-endian, whatever the file's order.
  size_t trailing_bytes = 0;  // What the file holds after the array.
};

// Whether a file that starts with `head` is a .npy file.
bool IsNpy(std::string_view head);

// Refuses a damaged or truncated file and, by name, a type that is neither numeric nor bool.
StatusOr<NpyArray> ParseNpy(std::string file);

// What precedes the tensor's bytes in a .npy file.
std::string NpyHeader(const TensorInfo& tensor);

}  // namespace halfpixel::cli
