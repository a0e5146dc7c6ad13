#pragma once

#include <cstdint>
#include <string_view>

#include "halfpixel/status.h"

namespace halfpixel::cli {

// One of `count` runs that divide a batch between them without talking to each other.
struct Shard {
  // From "I/N".
  static StatusOr<Shard> Parse(std::string_view text);

  // Decided by the stem alone. Inputs that could share an output therefore meet in one shard, and
  // no input changes shard when others come or go.
  bool Owns(std::string_view stem) const;

  int32_t index = 0;
  int32_t count = 1;
};

}  // namespace halfpixel::cli
