#include "server/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <ctime>
#include <map>
#include <string_view>
#include <vector>

#include "core/base/errors.h"
#include "server/job/heap.h"

namespace halfpixel {
namespace {

using Families = std::vector<prometheus::MetricFamily>;

// Labels come only from this list, so no client's text can become one.
constexpr std::string_view kReasons[] = {"CANCELLED",
                                         "DAMAGED_IMAGE",
                                         "INTERNAL",
                                         "INVALID_INPUT",
                                         "INVALID_RECIPE",
                                         "LIMIT_EXCEEDED",
                                         "MALFORMED_REQUEST",
                                         "MOVE_ON",
                                         "OUT_OF_MEMORY",
                                         "OVERLOADED",
                                         "STALLED",
                                         "TIMEOUT",
                                         "UNAUTHENTICATED",
                                         "UNKNOWN_PRESET",
                                         "UNSUPPORTED_FORMAT",
                                         "OTHER"};

std::string Name(const char* name) { return Concat("halfpixel_", name); }

prometheus::MetricFamily Gauge(const char* name, const char* help, double value) {
  prometheus::ClientMetric metric;
  metric.gauge.value = value;
  return {Name(name), help, prometheus::MetricType::Gauge, {metric}};
}

prometheus::MetricFamily Counter(const char* name, const char* help, double value) {
  prometheus::ClientMetric metric;
  metric.counter.value = value;
  return {Name(name), help, prometheus::MetricType::Counter, {metric}};
}

Families DescribeLoad(const Levels& now) {
  return {
      Gauge("ready", "1 while /readyz succeeds.", now.ready),
      Gauge("threads", "Threads that run items.", now.threads),
      Gauge("utilization_ratio", "Their busy share of about the last 10 s.",
            now.scheduler.utilization),
      Counter("busy_seconds_total", "Their time spent on items.", now.scheduler.busy_seconds),
      Gauge("open_calls", "Calls that are open, streams included.", now.open_calls),
      Gauge("queued_calls", "Unary calls waiting to be read.", now.queued_calls),
      Gauge("items_in_flight", "Items begun and not yet wholly answered.", now.items_in_flight),
      Gauge("items_awaiting_memory", "Items waiting for admission.", now.items_awaiting_memory),
      Gauge("items_awaiting_thread", "Items waiting for a thread.", now.scheduler.queued),
      Gauge("memory_held_bytes", "What calls and items hold.", now.memory_held_bytes),
      Gauge("memory_budget_bytes", "What they may hold.", now.memory_budget_bytes),
      Gauge("idle_buffer_bytes", "Buffers kept for reuse.", now.idle_buffer_bytes),
      Gauge("plan_cache_plans", "Plans in the cache.", now.plan_cache.plans),
      Gauge("plan_cache_bytes", "Size of the cached plans.", now.plan_cache.bytes),
      Counter("plan_cache_hits_total", "Plans found in the cache.", now.plan_cache.hits),
      Counter("plan_cache_misses_total", "Plans that had to be made.", now.plan_cache.misses),
  };
}

Families DescribeGpu(const GpuStats& now) {
  auto fallbacks = Counter("gpu_fallbacks_total", "Resizes that the GPU failed and the CPU ran.",
                           now.out_of_memory);
  fallbacks.metric.resize(2);
  fallbacks.metric[0].label = {{"reason", "memory"}};
  fallbacks.metric[1].label = {{"reason", "fault"}};
  fallbacks.metric[1].counter.value = now.faults;
  return {Gauge("gpu_memory_bytes", "What the GPU's buffers hold.", now.memory_bytes),
          Counter("gpu_resizes_total", "Resizes that ran on the GPU.", now.items), fallbacks};
}

Families DescribeCredentials(const security::Keyring::Stats& now) {
  auto failed =
      Gauge("credentials_reload_failed",
            "1 while the files are unusable, and older ones stay in force.", now.tls_failed);
  failed.metric.resize(2);
  failed.metric[0].label = {{"kind", "tls"}};
  failed.metric[1].label = {{"kind", "tokens"}};
  failed.metric[1].gauge.value = now.tokens_failed;
  if (now.certificate_expiry == 0) return {failed};
  return {failed, Gauge("tls_certificate_expiry_timestamp_seconds",
                        "When the certificate in force expires.", now.certificate_expiry)};
}

// The process's metrics, under the names that every Prometheus client library uses.
Families DescribeProcess() {
  auto memory = Gauge("", "Resident memory size in bytes.", job::ResidentBytes());
  memory.name = "process_resident_memory_bytes";
  auto cpu = Counter("", "Total user and system CPU time spent in seconds.",
                     static_cast<double>(std::clock()) / CLOCKS_PER_SEC);
  cpu.name = "process_cpu_seconds_total";
  return {memory, cpu};
}

// A stage that did not run is left out, as samples of 0 would hide its real times.
void Observe(prometheus::Histogram& histogram, std::chrono::nanoseconds time) {
  if (time.count() > 0) histogram.Observe(std::chrono::duration<double>(time).count());
}

}  // namespace

struct Metrics::Impl {
  prometheus::Family<prometheus::Counter>& Counters(const char* name, const char* help) const {
    return prometheus::BuildCounter().Name(Name(name)).Help(help).Register(*registry);
  }

  prometheus::Family<prometheus::Histogram>& Histograms(const char* name, const char* help) const {
    return prometheus::BuildHistogram().Name(Name(name)).Help(help).Register(*registry);
  }

  prometheus::Histogram& Stage(const char* name) { return stages.Add({{"stage", name}}, buckets); }

  const std::shared_ptr<prometheus::Registry> registry = std::make_shared<prometheus::Registry>();
  const prometheus::Histogram::BucketBoundaries buckets = {
      0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05,
      0.1,    0.25,    0.5,    1,     2.5,    5,     10,   25,    60};

  std::vector<prometheus::Counter*> items_by_code;
  std::map<std::string_view, prometheus::Counter*> refusals_by_reason;
  prometheus::Counter& input_bytes =
      Counters("input_bytes_total", "Input bytes of successful items.").Add({});
  prometheus::Counter& output_bytes =
      Counters("output_bytes_total", "Output bytes of successful items.").Add({});
  prometheus::Counter& input_pixels =
      Counters("input_pixels_total", "Pixels read by successful items.").Add({});
  prometheus::Counter& output_pixels =
      Counters("output_pixels_total", "Resized pixels, before crop and padding.").Add({});
  prometheus::Histogram& total =
      Histograms("item_duration_seconds", "From an item's first message to its finished outputs.")
          .Add({}, buckets);
  prometheus::Family<prometheus::Histogram>& stages =
      Histograms("stage_duration_seconds", "Time that successful items spent in each stage.");
  prometheus::Histogram& queue = Stage("queue");
  prometheus::Histogram& plan = Stage("plan");
  prometheus::Histogram& decode = Stage("decode");
  prometheus::Histogram& resize = Stage("resize");
  prometheus::Histogram& encode = Stage("encode");
};

// Every series starts at 0, or rate() would miss its first occurrence.
Metrics::Metrics(const std::string& backend) : impl_(std::make_unique<Impl>()) {
  auto& items = impl_->Counters("items_total", "Items finished, by gRPC status code.");
  for (int code = 0; code <= static_cast<int>(StatusCode::kUnauthenticated); ++code) {
    const char* name = StatusCodeName(static_cast<StatusCode>(code));
    impl_->items_by_code.push_back(&items.Add({{"code", name}}));
  }
  auto& refusals = impl_->Counters("refusals_total", "Items and calls that failed, by reason.");
  for (const std::string_view reason : kReasons) {
    impl_->refusals_by_reason[reason] = &refusals.Add({{"reason", std::string(reason)}});
  }
  prometheus::BuildGauge()
      .Name(Name("build_info"))
      .Help("Always 1; the labels give the version and the kernels in use.")
      .Register(*impl_->registry)
      .Add({{"version", HALFPIXEL_VERSION}, {"backend", backend}})
      .Set(1);
}

Metrics::~Metrics() = default;

void Metrics::Record(const job::Report& report) {
  if (report.is_item) impl_->items_by_code[static_cast<size_t>(report.status.code())]->Increment();
  if (!report.status.ok()) {
    const auto& refusals = impl_->refusals_by_reason;
    const auto found = refusals.find(report.status.reason());
    (found == refusals.end() ? refusals.at("OTHER") : found->second)->Increment();
    return;
  }
  impl_->input_bytes.Increment(static_cast<double>(report.input_bytes));
  impl_->output_bytes.Increment(static_cast<double>(report.output_bytes));
  impl_->input_pixels.Increment(static_cast<double>(report.input_pixels));
  impl_->output_pixels.Increment(static_cast<double>(report.output_pixels));
  Observe(impl_->total, report.timings.total);
  Observe(impl_->queue, report.timings.queue);
  Observe(impl_->plan, report.timings.plan);
  Observe(impl_->decode, report.timings.decode);
  Observe(impl_->resize, report.timings.resize);
  Observe(impl_->encode, report.timings.encode);
}

std::string Metrics::Render(const Levels& levels) const {
  std::string text;
  for (const Families& families :
       {impl_->registry->Collect(), DescribeLoad(levels), DescribeGpu(levels.gpu),
        DescribeCredentials(levels.credentials), DescribeProcess()}) {
    text += prometheus::TextSerializer().Serialize(families);
  }
  return text;
}

}  // namespace halfpixel
