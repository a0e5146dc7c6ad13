#pragma once

#include "proto/transport/wire.h"
#include "tests/fuzz/fuzz.h"

namespace halfpixel::fuzz {

// A message as the transport might deliver it, in up to 256 slices. `choice` picks their size.
inline rpc::Slices Cut(std::string_view message, size_t choice) {
  const size_t slice_bytes = 1 + choice % 256 + message.size() / 256;
  rpc::Slices slices;
  for (Choices rest(message); !rest.empty();) {
    const std::string_view slice = rest.Bytes(slice_bytes);
    slices.emplace_back(slice.data(), slice.size());
  }
  return slices;
}

}  // namespace halfpixel::fuzz
