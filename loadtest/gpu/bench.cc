// Times the CUDA back end and checks each result against the CPU's. Prints lines of JSON, for
// report.py.
//
//   halfpixel-gpu-bench device|host|tiles [NAME...]
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <random>
#include <set>
#include <thread>

#include "core/base/errors.h"
#include "core/engine/cuda/lower.h"
#include "core/engine/cuda/offloader.h"
#include "core/engine/cuda/runtime.h"
#include "core/engine/plan_state.h"
#include "halfpixel/executor.h"
#include "halfpixel/experimental/cuda.h"
#include "loadtest/gpu/workloads.h"

namespace halfpixel {
namespace {

namespace cuda = internal::cuda;
using Bytes = std::vector<std::byte>;

void Must(const Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T Must(StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// `time_once` returns milliseconds.
double Median(int repeats, const std::function<double()>& time_once) {
  for (int i = 0; i < 1 + repeats / 10; ++i) time_once();
  std::vector<double> times(repeats);
  std::generate(times.begin(), times.end(), time_once);
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

double DeviceMs(const std::function<Status()>& work, int repeats = 31) {
  cudaEvent_t start = nullptr;
  cudaEvent_t end = nullptr;
  for (cudaEvent_t* event : {&start, &end}) Must(HP_CUDA(cudaEventCreate, event));
  const double median = Median(repeats, [&] {
    float elapsed = 0;
    Must(HP_CUDA(cudaEventRecord, start));
    Must(work());
    Must(HP_CUDA(cudaEventRecord, end));
    Must(HP_CUDA(cudaEventSynchronize, end));
    Must(HP_CUDA(cudaEventElapsedTime, &elapsed, start, end));
    return elapsed;
  });
  for (cudaEvent_t event : {start, end}) Must(HP_CUDA(cudaEventDestroy, event));
  return median;
}

Bytes Noise(const TensorInfo& info) {
  std::minstd_rand random(1);
  Bytes bytes(*ByteSize(info));
  const size_t drawn = std::min<size_t>(bytes.size(), 4 * 1'000'003);
  internal::VisitNarrowType(info.dtype, [&](auto sample) {
    for (size_t i = 0; i < drawn; i += sizeof(sample)) {
      sample = internal::FromReal<decltype(sample)>(static_cast<float>(random() % 65536) / 256);
      std::memcpy(&bytes[i], &sample, sizeof(sample));
    }
  });
  for (size_t i = drawn; i < bytes.size(); i += drawn) {
    std::memcpy(&bytes[i], bytes.data(), std::min(drawn, bytes.size() - i));
  }
  return bytes;
}

std::unique_ptr<Executor> CpuExecutor(int threads) {
  // By name, since "auto" may turn to the GPU.
  return Must(Executor::Create({Must(Executor::Create())->backend(), threads}));
}

class Bench {
 public:
  explicit Bench(const Workload& workload)
      : name_(workload.name),
        plan_(Must(Plan::Create(workload.spec))),
        input_(Noise(workload.spec.input)),
        expected_(plan_.resolution().cost.output_bytes) {
    Must(CpuExecutor(0)->Run(plan_, input_, expected_));
  }

  void OnDevice() {
    const cuda::Memory input = Upload(input_);
    const cuda::Memory output = Upload(Bytes(expected_.size()));
    const experimental::CudaItem item{Must(experimental::CudaPlan::Create(plan_)), input.get(),
                                      output.get()};
    const double ms = DeviceMs([&] { return experimental::Enqueue({&item, 1}, nullptr); });
    Check(Download(output));
    Print("\"ms\": ", ms);
  }

  void FromHost(const Executor& gpu, const Executor& cpu) {
    const double gpu_ms = HostMs(gpu);
    if (gpu.gpu_stats().faults + gpu.gpu_stats().out_of_memory > 0) {
      throw std::runtime_error(name_ + ": fell back to the CPU");
    }
    Print("\"threads\": ", cpu.threads(), ", \"gpu_ms\": ", gpu_ms, ", \"cpu_ms\": ", HostMs(cpu),
          ", \"expected_gain_ms\": ", 1000 * cuda::ExpectedGain(plan_, cpu.threads()));
  }

  void SweepTiles() {
    const cuda::Memory input = Upload(input_);
    const cuda::Memory output = Upload(Bytes(expected_.size()));
    const internal::Program& program = plan_.state().program;
    for (const int rows : {4, 8, 12, 16, 24, 32, 40, 56, 64, 80, 132, 160, 260, 400}) {
      for (const int parts : {1, 2, 3, 4, 6, 8}) {
        const auto width = static_cast<int32_t>(((program.x.length - 1) / parts + 4) / 4 * 4);
        const auto lowered = cuda::Lower(program, std::ssize(input_), {{rows, width, INT32_MAX}});
        if (!lowered.ok()) continue;
        const cuda::Memory tables = Upload(lowered->tables);
        const cuda::PlacedItem item{lowered->parts, tables.get(), input.get(), output.get()};
        const cuda::Batch batch = cuda::BatchesOf({&item, 1}).front();
        Print("\"rows\": ", rows, ", \"width\": ", width, ", \"shared\": ", batch.shared_bytes,
              ", \"ms\": ", DeviceMs([&] { return cuda::Launch(batch, nullptr); }, 7));
      }
    }
  }

 private:
  static cuda::Memory Upload(const Bytes& bytes) {
    cuda::Memory memory = Must(cuda::AllocateOnDevice(bytes.size()));
    Must(HP_CUDA(cudaMemcpy, memory.get(), bytes.data(), bytes.size(), cudaMemcpyHostToDevice));
    return memory;
  }

  Bytes Download(const cuda::Memory& memory) const {
    Bytes bytes(expected_.size());
    Must(HP_CUDA(cudaMemcpy, bytes.data(), memory.get(), bytes.size(), cudaMemcpyDeviceToHost));
    return bytes;
  }

  // From and to ordinary, pageable memory.
  double HostMs(const Executor& executor) const {
    Bytes output(expected_.size());
    const double ms = Median(input_.size() + output.size() > 50'000'000 ? 5 : 21, [&] {
      const auto start = std::chrono::steady_clock::now();
      Must(executor.Run(plan_, input_, output));
      return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
          .count();
    });
    Check(output);
    return ms;
  }

  void Check(const Bytes& output) const {
    if (std::memcmp(output.data(), expected_.data(), output.size()) != 0) {
      throw std::runtime_error(name_ + ": differs from the CPU");
    }
  }

  template <typename... Parts>
  void Print(const Parts&... fields) const {
    const Cost& cost = plan_.resolution().cost;
    std::puts(Concat("{\"name\": \"", name_, "\", \"input_bytes\": ", cost.input_bytes,
                     ", \"output_bytes\": ", cost.output_bytes,
                     ", \"multiply_adds\": ", cost.multiply_adds, ", ", fields..., "}")
                  .c_str());
  }

  std::string name_;
  Plan plan_;
  Bytes input_;
  Bytes expected_;
};

void Run(const std::string& mode, const std::set<std::string>& names) {
  std::vector<std::unique_ptr<Executor>> executors;  // Pairs: GPU, then CPU.
  if (mode == "host") {
    for (const int threads : {1, 4, 0}) {
      executors.push_back(Must(Executor::Create({"cuda", threads})));
      executors.push_back(CpuExecutor(threads));
    }
  }
  for (const Workload& workload : Workloads()) {
    if (!names.empty() && !names.contains(workload.name)) continue;
    Bench bench(workload);
    if (mode == "device") bench.OnDevice();
    if (mode == "tiles") bench.SweepTiles();
    for (size_t i = 0; i < executors.size(); i += 2)
      bench.FromHost(*executors[i], *executors[i + 1]);
  }
}

}  // namespace
}  // namespace halfpixel

int main(int argc, char** argv) try {
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode != "device" && mode != "host" && mode != "tiles") {
    std::fputs("Usage: halfpixel-gpu-bench device|host|tiles [NAME...]\n", stderr);
    return 2;
  }
  halfpixel::Run(mode, {argv + 2, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "halfpixel-gpu-bench: %s\n", error.what());
  return 1;
}
