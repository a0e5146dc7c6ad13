// What the commands print: aligned lines for people, or JSON for programs.
#pragma once

#include <string>

#include "client/cli/outcome.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel::cli {

struct BenchFigures {
  v1::Result result;
  int threads = 0;
  size_t runs = 0;
  double min_ms = 0;
  double median_ms = 0;
  double plan_ms = 0;
};

std::string ToText(const v1::ExplainResponse& explanation);
std::string ToText(const BenchFigures& figures);
std::string ToText(const v1::GetServerInfoResponse& info);

std::string ToJson(const v1::ExplainResponse& explanation);
std::string ToJson(const BenchFigures& figures);
std::string ToJson(const v1::GetServerInfoResponse& info);

// A line of `resize --report`, with its newline.
std::string ToJsonLine(const Outcome& outcome);

}  // namespace halfpixel::cli
