// Reading untrusted bytes: no offset can reach outside them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace halfpixel::codec {

enum class Endian { kLittle, kBig };

// As much of the range as there is.
inline std::string_view Slice(std::string_view bytes, size_t offset,
                              size_t size = std::string_view::npos) {
  return offset < bytes.size() ? bytes.substr(offset, size) : std::string_view();
}

inline bool HasAt(std::string_view bytes, size_t offset, std::string_view expected) {
  return Slice(bytes, offset).starts_with(expected);
}

// An unsigned integer of up to 8 bytes, or 0 unless all of them are there.
inline uint64_t ReadUint64(std::string_view bytes, size_t offset, size_t size, Endian endian) {
  const std::string_view field = Slice(bytes, offset, size);
  if (field.size() < size) return 0;
  uint64_t value = 0;
  for (size_t i = 0; i < size; ++i) {
    value = value << 8 | static_cast<uint8_t>(field[endian == Endian::kBig ? i : size - 1 - i]);
  }
  return value;
}

// The same, of up to 4 bytes.
inline uint32_t ReadUint(std::string_view bytes, size_t offset, size_t size, Endian endian) {
  return static_cast<uint32_t>(ReadUint64(bytes, offset, size, endian));
}

inline void AppendUint(std::string& bytes, uint64_t value, size_t size, Endian endian) {
  for (size_t i = 0; i < size; ++i) {
    bytes += static_cast<char>(value >> 8 * (endian == Endian::kBig ? size - 1 - i : i));
  }
}

inline const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

inline std::string_view View(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

}  // namespace halfpixel::codec
