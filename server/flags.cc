#include "server/flags.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <span>
#include <string>
#include <string_view>

#include "core/base/errors.h"
#include "halfpixel/tensor.h"

namespace halfpixel {
namespace {

struct Unit {
  std::string_view suffix;
  int64_t factor;
};

struct Quantity {
  const char* type_name;
  const char* example;
  std::span<const Unit> units;  // A value is shown in the first that divides it.
};

constexpr Unit kByteUnits[] = {{"TiB", kGiB* kKiB},   {"GiB", kGiB},     {"MiB", kMiB},
                               {"KiB", kKiB},         {"", 1},           {"B", 1},
                               {"Gi", kGiB},          {"Mi", kMiB},      {"Ki", kKiB},
                               {"GB", 1'000'000'000}, {"MB", 1'000'000}, {"kB", 1000},
                               {"KB", 1000}};
constexpr Unit kTimeUnits[] = {{"h", 3'600'000}, {"m", 60'000},   {"s", 1000},
                               {"ms", 1},        {"min", 60'000}, {"", 1000}};
constexpr Unit kNoUnit[] = {{"", 1}};

constexpr Quantity kBytes = {"SIZE", "a size such as 512MiB", kByteUnits};
constexpr Quantity kTime = {"TIME", "a time such as 500ms, 30s or 5m", kTimeUnits};
constexpr Quantity kCount = {"N", "a whole number", kNoUnit};

// Far above any machine's, and low enough that sums of limits cannot overflow.
constexpr int64_t kLargest = int64_t{1} << 52;
constexpr int64_t kLongestMs = int64_t{500} * 3'600'000;

std::string Show(int64_t value, const Quantity& quantity) {
  if (value == 0) return "0";
  const auto unit = std::find_if(quantity.units.begin(), quantity.units.end(),
                                 [value](const Unit& unit) { return value % unit.factor == 0; });
  return Concat(value / unit->factor, unit->suffix);
}

int64_t Parse(const std::string& flag, const std::string& text, const Quantity& quantity,
              int64_t min, int64_t max) {
  double number = 0;
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
  const auto unit = std::find_if(quantity.units.begin(), quantity.units.end(),
                                 [&](const Unit& unit) { return unit.suffix == parsed.ptr; });
  if (parsed.ec != std::errc() || unit == quantity.units.end() ||
      (unit->factor == 1 && number != std::floor(number))) {
    throw CLI::ValidationError(flag, Concat('"', text, "\" is not ", quantity.example));
  }
  const double value = std::round(number * static_cast<double>(unit->factor));
  if (!(value >= static_cast<double>(min) && value <= static_cast<double>(max))) {
    throw CLI::ValidationError(flag, Concat(text, " is outside the range ", Show(min, quantity),
                                            " to ", Show(max, quantity)));
  }
  return static_cast<int64_t>(value);
}

// Values are checked in callbacks, because CLI11 2.4 ignores a variable that fails a validator.
template <typename Value>
CLI::Option* AddNumber(CLI::App& app, const std::string& flag, Value& target,
                       const Quantity& quantity, const char* help, int64_t min = 1,
                       int64_t max = kLargest) {
  const auto set = [=, &target](const std::string& text) {
    target = static_cast<Value>(Parse(flag, text, quantity, min, max));
  };
  CLI::Option* option = app.add_option_function<std::string>(flag, set, help);
  if constexpr (std::is_integral_v<Value>) {
    if (target != 0) option->default_str(Show(target, quantity));
  } else {
    option->default_str(Show(target.count(), quantity));
  }
  return option->type_name(quantity.type_name);
}

void AddMainFlags(CLI::App& app, ServerOptions& options) {
  app.add_option("--listen", options.listen, "HOST:PORT or unix:PATH; repeat, or use commas")
      ->type_name("ADDRESS")
      ->delimiter(',')
      ->default_str(options.listen.front());
  app.add_option("--metrics-listen", options.metrics_listen,
                 "HOST:PORT of /metrics, /livez and /readyz, or off")
      ->type_name("ADDRESS")
      ->capture_default_str();
  AddNumber(app, "--threads", options.job.threads, kCount,
            "Threads that run items; by default the CPU quota", 0, 4096);
  app.add_option("--backend", options.job.backend, "auto, scalar, avx2, avx512, neon or cuda")
      ->type_name("NAME")
      ->capture_default_str();
  AddNumber(app, "--memory-budget", options.job.limits.memory_budget_bytes, kBytes,
            "For all items together; by default half the memory limit", kMiB);
  AddNumber(app, "--gpu-memory-budget", options.job.gpu_memory_budget_bytes, kBytes,
            "For all items on the GPU together", kMiB);
  app.add_option("--recipes", options.job.recipes_dir, "A folder of recipes to serve as presets")
      ->type_name("DIR");
}

void AddItemLimits(CLI::App& app, Limits& limits) {
  AddNumber(app, "--max-input-bytes", limits.max_input_bytes, kBytes, "An item's input");
  AddNumber(app, "--max-output-bytes", limits.max_output_bytes, kBytes, "An item's outputs");
  AddNumber(app, "--max-image-pixels", limits.max_image_pixels, kCount, "An input image's area");
  AddNumber(app, "--max-image-side", limits.max_image_side, kCount, "An input image's sides");
  AddNumber(app, "--max-jpeg-scans", limits.max_jpeg_scans, kCount, "Scans in a JPEG");
  AddNumber(app, "--max-rank", limits.max_rank, kCount, "A tensor's axes", 1, kMaxRank);
  AddNumber(app, "--max-boxes", limits.max_boxes, kCount, "An item's boxes, or a batch's inputs", 0,
            16'384);
  AddNumber(app, "--max-multiply-adds", limits.max_multiply_adds, kCount, "An item's arithmetic");
  AddNumber(app, "--item-timeout", limits.item_timeout, kTime,
            "Each of an item's upload, its run, and a unary call's wait", 1, kLongestMs);
}

void AddTransportFlags(CLI::App& app, ServerOptions& options) {
  AddNumber(app, "--max-message-bytes", options.max_message_bytes, kBytes, "One gRPC message",
            2 * kMiB, 2 * kGiB - 1);
  AddNumber(app, "--max-queued-calls", options.max_queued_calls, kCount,
            "Unary calls that may be open, beyond 2 * threads + 4", 0, 1'000'000);
  AddNumber(app, "--max-streams", options.max_streams, kCount, "Streams that may be open", 1,
            1'000'000);
  AddNumber(app, "--stall-timeout", options.stall_timeout, kTime,
            "How far a client may lag while others need its memory", 1, kLongestMs);
  AddNumber(app, "--stream-idle-timeout", options.stream_idle_timeout, kTime,
            "How long a client may neither send nor receive", 1, kLongestMs);
  AddNumber(app, "--stream-age", options.stream_age, kTime,
            "When streams and connections are asked to move on", 1, kLongestMs);
  AddNumber(app, "--drain-timeout", options.drain_timeout, kTime,
            "How long SIGTERM waits for items", 0, kLongestMs);
  app.add_flag("--bdp-probe", options.bdp_probe,
               "Widen windows for distant clients, at the cost of a looser memory bound");
}

void AddSecurityFlags(CLI::App& app, security::Options& options) {
  const auto add = [&app](const char* flag, std::string& path, const char* help) {
    // An empty value, as from an unset variable, must not leave the server open.
    const auto set = [flag, &path](const std::string& value) {
      if (value.empty()) throw CLI::ValidationError(flag, "the path is empty");
      path = value;
    };
    app.add_option_function<std::string>(flag, set, help)->type_name("FILE");
  };
  add("--tls-cert", options.cert_file, "Serve TLS with this PEM certificate chain");
  add("--tls-key", options.key_file, "That certificate's key");
  add("--tls-client-ca", options.client_ca_file, "Require client certificates signed by these");
  add("--token-file", options.token_file, "Require one of these bearer tokens, one a line");
}

void AddLogFlag(CLI::App& app, LogLevel& level) {
  const auto set = [&level](const std::string& name) {
    const auto* found = std::find(std::begin(kLogLevelNames), std::end(kLogLevelNames), name);
    if (found == std::end(kLogLevelNames)) {
      throw CLI::ValidationError("--log-level",
                                 Concat('"', name, "\" is not debug, info, warning or error"));
    }
    level = static_cast<LogLevel>(found - std::begin(kLogLevelNames));
  };
  app.add_option_function<std::string>("--log-level", set,
                                       "debug (every item), info, warning or error")
      ->type_name("LEVEL")
      ->default_str("info");
}

void AddVariables(CLI::App& app) {
  for (CLI::Option* option : app.get_options()) {
    if (option == app.get_help_ptr()) continue;
    std::string name = "HALFPIXEL_" + option->get_lnames().front();
    for (char& letter : name) letter = letter == '-' ? '_' : std::toupper(letter);
    option->envname(name);
  }
}

}  // namespace

std::variant<Flags, int> ParseFlags(int argc, const char* const* argv) {
  Flags flags{.server = {.listen = {"127.0.0.1:50051"}, .metrics_listen = "127.0.0.1:9464"}};
  ServerOptions& options = flags.server;
  CLI::App app("Resizes images and tensors over gRPC.", "halfpixel-server");
  AddMainFlags(app, options);
  AddLogFlag(app, flags.log_level);
  AddSecurityFlags(app, options.security);
  AddItemLimits(app, options.job.limits);
  AddTransportFlags(app, options);
  AddVariables(app);
  app.set_version_flag("--version", "halfpixel-server " HALFPIXEL_VERSION);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (options.metrics_listen == "off") options.metrics_listen.clear();
  return flags;
}

}  // namespace halfpixel
