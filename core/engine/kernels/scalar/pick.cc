#include <cstring>

#include "core/base/constants.h"
#include "core/engine/kernels/scalar/scalar.h"

namespace halfpixel::internal::scalar {

void Pick(const PickTable& table, const Strip& strip) {
  // A copy of constant size is a move or two, not a call.
  WithConstant<1, 2, 3, 4, 6, 8, 12, 16>(table.pixel_bytes, [&](auto bytes) {
    for (int row = 0; row < strip.rows; ++row) {
      const std::byte* in = strip.in[row];
      std::byte* out = strip.out[row];
      for (const int32_t source : table.sources) {
        std::memcpy(out, in + static_cast<size_t>(source) * bytes, bytes);
        out += bytes;
      }
    }
  });
}

}  // namespace halfpixel::internal::scalar
