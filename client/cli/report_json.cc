#include <nlohmann/json.hpp>

#include "client/cli/report.h"
#include "server/recipe/json.h"

namespace halfpixel::cli {
namespace {

using Json = nlohmann::ordered_json;

Json FromMessage(const google::protobuf::Message& message) {
  return Json::parse(recipe::MessageToJson(message));
}

// With several boxes, the first one's.
Json OutputShape(const v1::Result& result) {
  if (result.outputs().empty()) return nullptr;
  const auto& shape = result.outputs(0).tensor().shape();
  return std::vector<int64_t>(shape.begin(), shape.end());
}

// As ASCII, so that a server's text cannot hold controls for a terminal.
std::string Dump(const Json& json) {
  return json.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace

std::string ToJson(const v1::ExplainResponse& explanation) {
  Json json = {{"output_shape", OutputShape(explanation.result())},
               {"input", FromMessage(explanation.input())}};
  json.update(FromMessage(explanation.result()));
  json["cost"] = FromMessage(explanation.cost());
  json["recipe"] = Json::parse(recipe::ToJson(explanation.recipe()));
  return Dump(json);
}

std::string ToJson(const BenchFigures& figures) {
  return Dump({{"min_ms", figures.min_ms},
               {"median_ms", figures.median_ms},
               {"plan_ms", figures.plan_ms},
               {"backend", figures.result.backend()},
               {"threads", figures.threads},
               {"runs", figures.runs},
               {"output_shape", OutputShape(figures.result)}});
}

std::string ToJson(const v1::GetServerInfoResponse& info) { return Dump(FromMessage(info)); }

}  // namespace halfpixel::cli
