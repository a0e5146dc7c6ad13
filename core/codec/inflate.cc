#include "core/codec/inflate.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <new>

#include "core/codec/bytes.h"

namespace halfpixel::codec {

Inflated Inflate(std::string_view stream, size_t kept_bytes, size_t limit) {
  z_stream state = {.next_in = const_cast<Bytef*>(Unsigned(stream)),
                    .avail_in = static_cast<uInt>(stream.size())};
  if (inflateInit(&state) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> owner(&state, inflateEnd);
  Inflated inflated;
  std::array<Bytef, 16 << 10> buffer;
  int result = Z_OK;
  while (result == Z_OK && inflated.size <= limit) {
    state.next_out = buffer.data();
    state.avail_out = buffer.size();
    result = inflate(&state, Z_NO_FLUSH);
    const std::string_view part = View(buffer.data(), buffer.size() - state.avail_out);
    inflated.bytes += part.substr(0, kept_bytes - inflated.bytes.size());
    inflated.size += part.size();
  }
  inflated.is_whole = result == Z_STREAM_END && inflated.size <= limit;
  return inflated;
}

}  // namespace halfpixel::codec
