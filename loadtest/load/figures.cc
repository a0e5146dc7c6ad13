#include "loadtest/load/figures.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <utility>

#include "client/cli/console.h"

namespace halfpixel::load {
namespace {

constexpr double kBucketRatio = 1.005;

constexpr std::array<std::pair<const char*, double>, 5> kQuantiles = {
    {{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}, {"max", 1}}};

double PerSecond(double amount, const Figures& figures) {
  return figures.seconds > 0 ? amount / figures.seconds : 0;
}

}  // namespace

void Latencies::Add(Clock::duration latency) {
  const double ms = std::max(1000 * Seconds(latency).count(), 1e-6);
  ++buckets_[static_cast<int>(std::ceil(std::log(ms) / std::log(kBucketRatio)))];
  ++count_;
  max_ms_ = std::max(max_ms_, ms);
}

double Latencies::Quantile(double fraction) const {
  int64_t seen = 0;
  for (const auto& [bucket, count] : buckets_) {
    seen += count;
    if (seen >= fraction * count_) return std::min(std::pow(kBucketRatio, bucket), max_ms_);
  }
  return max_ms_;
}

std::string ToText(const Figures& figures) {
  std::string text = fmt::format("Items      {} in {:.2f} s: {} ok, {} failed\n", figures.items,
                                 figures.seconds, figures.ok, figures.items - figures.ok);
  text += fmt::format("Goodput    {:.1f} items/s, {:.1f} MB/s sent, {:.1f} MB/s received\n",
                      PerSecond(figures.ok, figures), PerSecond(figures.input_bytes / 1e6, figures),
                      PerSecond(figures.output_bytes / 1e6, figures));
  if (figures.ok > 0) {
    text += "Latency    ";
    for (const auto& [name, fraction] : kQuantiles) {
      text += fmt::format("{} {:.2f}{}", name, figures.latencies.Quantile(fraction),
                          fraction < 1 ? ", " : " ms\n");
    }
  }
  for (const auto& [reason, count] : figures.resent) {
    text += fmt::format("Resent     {} after {}\n", count, cli::Printable(reason));
  }
  for (const auto& [reason, error] : figures.errors) {
    text += fmt::format("Error      {} {} ({}), first: {}\n", error.count, cli::Printable(reason),
                        StatusCodeName(error.first.code()), cli::Printable(error.first.message()));
  }
  return text + fmt::format("Generator  {:.0f}% of a core\n",
                            100 * PerSecond(figures.cpu_seconds, figures));
}

std::string ToJson(const Figures& figures) {
  using Json = nlohmann::ordered_json;
  Json latency;
  for (const auto& [name, fraction] : kQuantiles) {
    if (figures.ok > 0) latency[name] = figures.latencies.Quantile(fraction);
  }
  Json errors = Json::object();
  for (const auto& [reason, error] : figures.errors) {
    errors[reason] = {{"count", error.count},
                      {"code", StatusCodeName(error.first.code())},
                      {"message", error.first.message()}};
  }
  const Json report = {{"items", figures.items},
                       {"ok", figures.ok},
                       {"seconds", figures.seconds},
                       {"goodput", PerSecond(figures.ok, figures)},
                       {"input_bytes", figures.input_bytes},
                       {"output_bytes", figures.output_bytes},
                       {"latency_ms", latency},
                       {"errors", errors},
                       {"resent", figures.resent},
                       {"cpu_seconds", figures.cpu_seconds}};
  return report.dump(2, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace) + "\n";
}

}  // namespace halfpixel::load
