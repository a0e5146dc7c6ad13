// Sends the items that a ledger gives, as unary calls or on streams, and checks the answers.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "halfpixel/client.h"
#include "loadtest/load/ledger.h"

namespace halfpixel::load {

// One input file. The request's id is its name.
struct Sample {
  Request request;
  std::optional<Reply> expected;  // Without it, any answer that is not an error will do.
};

struct Load {
  std::vector<std::shared_ptr<const Sample>> samples;  // Sent in turn.
  std::vector<std::shared_ptr<grpc::Channel>> channels;
  int streams = 0;  // 0 for unary calls.
  Schedule schedule;
};

// Returns once every item has ended. Once `stop` is set, no more begin.
Figures Drive(Load load, const std::atomic<bool>& stop);

}  // namespace halfpixel::load
