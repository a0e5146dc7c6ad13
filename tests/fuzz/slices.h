#pragma once

#include "server/rpc/wire.h"
#include "tests/fuzz/fuzz.h"

namespace halfpixel::fuzz {

// A message as the transport might deliver it.
inline rpc::Slices Cut(std::string_view message, size_t slice_bytes) {
  rpc::Slices slices;
  for (Choices rest(message); !rest.empty();) {
    const std::string_view slice = rest.Bytes(slice_bytes);
    slices.emplace_back(slice.data(), slice.size());
  }
  return slices;
}

}  // namespace halfpixel::fuzz
