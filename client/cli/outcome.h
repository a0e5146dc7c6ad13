#pragma once

#include <string>
#include <vector>

#include "client/cli/files.h"
#include "client/cli/progress.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::cli {

// What became of one file of a batch.
struct Outcome {
  fs::path input;
  Fate fate = Fate::kResized;
  std::string reason;   // Why it failed or was skipped, for programs.
  std::string message;  // Why it failed, for people.
  std::vector<fs::path> outputs;
  v1::Result result;
};

}  // namespace halfpixel::cli
