#include "client/cli/shard.h"

#include <string>

#include "client/cli/digest.h"
#include "core/recipe/flag_values.h"

namespace halfpixel::cli {

StatusOr<Shard> Shard::Parse(std::string_view text) {
  const StatusOr<std::vector<int32_t>> numbers = recipe::ParseList<int32_t>(text, "/");
  if (!numbers.ok() || numbers->size() != 2 || numbers->back() < 1) {
    return InvalidOption("--shard ", text, ": expected I/N with N above 0, such as 0/4");
  }
  const Shard shard{numbers->front(), numbers->back()};
  if (shard.index < 0 || shard.index >= shard.count) {
    return InvalidOption("--shard ", text, ": shards are numbered from 0 to ", shard.count - 1);
  }
  return shard;
}

bool Shard::Owns(std::string_view stem) const {
  return count == 1 || std::stoll(Digest({stem}).substr(0, 12), nullptr, 16) % count == index;
}

}  // namespace halfpixel::cli
