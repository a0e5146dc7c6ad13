#include "server/metrics.h"

#include <prometheus/collectable.h>
#include <prometheus/counter.h>
#include <prometheus/exposer.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/metric_family.h>
#include <prometheus/registry.h>

#include <exception>
#include <optional>
#include <utility>
#include <vector>

#include "core/base/errors.h"
#include "server/address.h"

namespace halfpixel {
namespace {

constexpr char kFlag[] = "--metrics-listen";

std::string Name(const char* name) { return Concat("halfpixel_", name); }

// Reads the levels when scraped, so that keeping them costs items nothing.
class LevelCollector : public prometheus::Collectable {
 public:
  explicit LevelCollector(std::function<Levels()> read) : read_(std::move(read)) {}

  std::vector<prometheus::MetricFamily> Collect() const override {
    const Levels now = read_();
    return {
        Gauge("threads", "Threads that run items.", now.threads),
        Gauge("open_calls", "Resizer calls that are open, streams included.", now.open_calls),
        Gauge("queued_calls", "Unary calls waiting to be read.", now.queued_calls),
        Gauge("items_in_flight", "Items begun and not yet wholly answered.", now.items_in_flight),
        Gauge("items_awaiting_memory", "Items waiting for admission.", now.items_awaiting_memory),
        Gauge("memory_held_bytes", "What admitted items hold.", now.memory_held_bytes),
        Gauge("memory_budget_bytes", "What admitted items may hold.", now.memory_budget_bytes),
        Gauge("idle_buffer_bytes", "Buffers kept for reuse.", now.idle_buffer_bytes),
        Gauge("plan_cache_plans", "Plans in the cache.", now.plan_cache.plans),
        Gauge("plan_cache_bytes", "Size of the cached plans.", now.plan_cache.bytes),
        Counter("plan_cache_hits_total", "Plans found in the cache.", now.plan_cache.hits),
        Counter("plan_cache_misses_total", "Plans that had to be made.", now.plan_cache.misses),
    };
  }

 private:
  static prometheus::MetricFamily Gauge(const char* name, const char* help, int64_t value) {
    prometheus::ClientMetric metric;
    metric.gauge.value = static_cast<double>(value);
    return {Name(name), help, prometheus::MetricType::Gauge, {metric}};
  }

  static prometheus::MetricFamily Counter(const char* name, const char* help, int64_t value) {
    prometheus::ClientMetric metric;
    metric.counter.value = static_cast<double>(value);
    return {Name(name), help, prometheus::MetricType::Counter, {metric}};
  }

  std::function<Levels()> read_;
};

// A stage that did not run is not a sample of 0.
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

  std::shared_ptr<LevelCollector> levels;
  std::string address;
  std::optional<prometheus::Exposer> exposer;  // Last, so that scrapes stop first.
};

StatusOr<std::unique_ptr<Metrics>> Metrics::Serve(const std::string& address,
                                                  const std::string& backend,
                                                  std::function<Levels()> read_levels) {
  if (IsUnixAddress(address)) return InvalidOption(kFlag, ": \"", address, "\" is not HOST:PORT");
  HP_RETURN_IF_ERROR(CheckCanListen(kFlag, address));

  auto impl = std::make_unique<Impl>();
  // Every code starts at 0, or rate() would miss its first occurrence.
  auto& items = impl->Counters("items_total", "Items finished, by gRPC status code.");
  for (int code = 0; code <= static_cast<int>(StatusCode::kUnauthenticated); ++code) {
    const char* name = StatusCodeName(static_cast<StatusCode>(code));
    impl->items_by_code.push_back(&items.Add({{"code", name}}));
  }
  prometheus::BuildGauge()
      .Name(Name("build_info"))
      .Help("Always 1; the labels give the version and the kernels in use.")
      .Register(*impl->registry)
      .Add({{"version", HALFPIXEL_VERSION}, {"backend", backend}})
      .Set(1);
  impl->levels = std::make_shared<LevelCollector>(std::move(read_levels));

  try {
    impl->exposer.emplace(address);
  } catch (const std::exception& error) {
    return InvalidOption(kFlag, ": cannot listen on \"", address, "\": ", error.what());
  }
  impl->exposer->RegisterCollectable(impl->registry);
  impl->exposer->RegisterCollectable(impl->levels);
  impl->address = WithPort(address, impl->exposer->GetListeningPorts().front());
  return std::unique_ptr<Metrics>(new Metrics(std::move(impl)));
}

Metrics::Metrics(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}

Metrics::~Metrics() = default;

void Metrics::Record(const job::Report& report) {
  impl_->items_by_code[static_cast<size_t>(report.code)]->Increment();
  impl_->input_bytes.Increment(static_cast<double>(report.input_bytes));
  impl_->output_bytes.Increment(static_cast<double>(report.output_bytes));
  impl_->input_pixels.Increment(static_cast<double>(report.input_pixels));
  impl_->output_pixels.Increment(static_cast<double>(report.output_pixels));
  Observe(impl_->total, report.total);
  Observe(impl_->queue, report.queued);
  Observe(impl_->plan, report.timings.plan);
  Observe(impl_->decode, report.timings.decode);
  Observe(impl_->resize, report.timings.resize);
  Observe(impl_->encode, report.timings.encode);
}

const std::string& Metrics::address() const { return impl_->address; }

}  // namespace halfpixel
