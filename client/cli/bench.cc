#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/input.h"
#include "client/cli/item.h"
#include "client/cli/local_resizer.h"
#include "client/cli/report.h"
#include "core/base/errors.h"
#include "core/pipeline/buffer_pool.h"
#include "core/recipe/field_names.h"

namespace halfpixel::cli {
namespace {

using Clock = std::chrono::steady_clock;
using Milliseconds = std::chrono::duration<double, std::milli>;

constexpr size_t kMinRuns = 3;

StatusOr<BenchFigures> Measure(const Pipeline& pipeline, const v1::Item& item,
                               std::string_view input, double seconds) {
  // The first run makes the plan and fills the pools, as a server's first item does.
  BenchFigures figures{.threads = pipeline.executor().threads()};
  {
    HP_ASSIGN_OR_RETURN(const Outputs first, pipeline.Process(item, input));
    figures.result = first.result;
    figures.plan_ms = Milliseconds(first.timings.plan).count();
  }
  std::vector<double> times;
  for (double total_ms = 0; times.size() < kMinRuns || total_ms < 1000 * seconds;) {
    const Clock::time_point start = Clock::now();
    HP_RETURN_IF_ERROR(pipeline.Process(item, input).status());
    total_ms += times.emplace_back(Milliseconds(Clock::now() - start).count());
  }
  std::sort(times.begin(), times.end());
  figures.runs = times.size();
  figures.min_ms = times.front();
  figures.median_ms = (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
  return figures;
}

StatusOr<BenchFigures> MeasureFile(const Pipeline& pipeline, const fs::path& path,
                                   const v1::Item& item, double seconds) {
  HP_ASSIGN_OR_RETURN(const Request request, LoadInput(path, item, Limits().max_input_bytes));
  // A server receives inputs into such buffers, and their alignment affects the time.
  const Buffer input = pipeline::BufferPool(0, 0).Take(request.data.size());
  std::copy_n(reinterpret_cast<const std::byte*>(request.data.data()), input.size(),
              input.bytes().data());
  StatusOr<BenchFigures> figures = Measure(pipeline, request.item, input.chars(), seconds);
  if (!figures.ok()) return recipe::WithFlagNames(figures.status());
  return figures;
}

}  // namespace

StatusOr<int> RunBench(const Arguments& arguments) {
  if (!std::isfinite(arguments.seconds) || arguments.seconds < 0) {
    return InvalidOption("--seconds: ", arguments.seconds, " is not a finite number, 0 or more");
  }
  HP_ASSIGN_OR_RETURN(const v1::Item item, ParseItem(arguments));
  HP_ASSIGN_OR_RETURN(const std::unique_ptr<Pipeline> pipeline, OpenPipeline(arguments));
  const recipe::Catalog::Presets presets = PresetsOf(pipeline->Describe());
  HP_ASSIGN_OR_RETURN(const Order order, CompleteItem(item, arguments, presets, v1::FORMAT_SAME));

  const fs::path path = arguments.inputs.front();
  const StatusOr<BenchFigures> figures =
      MeasureFile(*pipeline, path, order.item, arguments.seconds);
  if (!figures.ok()) return AboutFile(path, figures.status());
  PrintWarnings(path, figures->result);
  std::cout << (arguments.json ? ToJson(*figures) : ToText(*figures));
  return kExitSuccess;
}

}  // namespace halfpixel::cli
