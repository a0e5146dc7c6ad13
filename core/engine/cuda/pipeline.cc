#include "core/engine/cuda/pipeline.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <new>
#include <shared_mutex>

#include "core/base/errors.h"
#include "core/engine/cpu/worker.h"
#include "core/engine/cuda/lower.h"
#include "core/engine/cuda/reshape.h"
#include "core/engine/out_of_memory.h"
#include "core/engine/plan_state.h"

namespace halfpixel::internal::cuda {
namespace {

// Tables are built in host memory that no budget counts, and can be many times the data's size.
constexpr int64_t kMostTableBytes = 8 << 20;

int64_t Aligned(int64_t bytes) { return (bytes + 255) / 256 * 256; }

// Calls `work` on this thread, and on those of `helpers` others that start before it is done. To
// wait for one to start could deadlock: all may be waiting for the memory that this item holds.
// `work` must not throw.
void WorkWithHelpers(const Spawn& spawn, int64_t helpers, const std::function<void()>& work) {
  struct Gate {
    std::shared_mutex working;
    bool closed = false;
  };
  const auto gate = std::make_shared<Gate>();
  try {
    for (int64_t i = 0; i < helpers; ++i) {
      spawn([gate, &work] {
        const std::shared_lock lock(gate->working);
        if (!gate->closed) work();
      });
    }
  } catch (const std::bad_alloc&) {
    // Fewer helpers will do.
  }
  work();
  const std::lock_guard lock(gate->working);
  gate->closed = true;
}

}  // namespace

Pipeline::Pipeline(std::unique_ptr<Device> device, PipelineOptions options)
    : device_(std::move(device)),
      options_(std::move(options)),
      memory_(*device_, options_.budget_bytes),
      lanes_(*device_, options_.lanes, options_.chunk_bytes) {}

// Two lanes take turns, so that the thread fills or empties one while the link serves the other.
Status Pipeline::MoveChunks(const Transfer& transfer, const std::function<int64_t()>& next_offset) {
  struct Slot {
    LanePool::Loan lane;
    int64_t offset = 0;
    Transfer::Pinned in_flight;
  };
  const auto finish = [&](Slot& slot) -> Status {
    if (slot.in_flight.empty()) return {};
    HP_RETURN_IF_ERROR(slot.lane->stream->Wait());
    if (transfer.finish) transfer.finish(slot.offset, slot.in_flight);
    return {};
  };

  Slot current;
  Slot other;
  for (int64_t offset = next_offset(); offset < transfer.bytes; offset = next_offset()) {
    std::swap(current, other);
    if (!current.lane) {
      // Waiting for a second lane while holding one could deadlock.
      HP_ASSIGN_OR_RETURN(current.lane, lanes_.Borrow(/*wait=*/!other.lane));
      if (!current.lane) std::swap(current, other);
    }
    HP_RETURN_IF_ERROR(finish(current));
    current.offset = offset;
    current.in_flight = Transfer::Pinned(current.lane->pinned.get(),
                                         std::min(options_.chunk_bytes, transfer.bytes - offset));
    HP_RETURN_IF_ERROR(transfer.start(*current.lane->stream, offset, current.in_flight));
  }
  HP_RETURN_IF_ERROR(finish(other));
  return finish(current);
}

Status Pipeline::Move(const Transfer& transfer, const std::function<bool()>& should_stop) {
  std::atomic<int64_t> next = 0;
  std::mutex mutex;
  Status result;
  const auto fail = [&](Status status) {
    next = transfer.bytes;
    const std::lock_guard lock(mutex);
    if (result.ok()) result = std::move(status);
  };
  const auto next_offset = [&] {
    if (next < transfer.bytes && should_stop && should_stop()) fail(Stopped());
    return next.fetch_add(options_.chunk_bytes);
  };
  const int64_t chunks = (transfer.bytes + options_.chunk_bytes - 1) / options_.chunk_bytes;
  std::atomic<bool> ran_out = false;
  WorkWithHelpers(options_.spawn, std::min<int64_t>(chunks, options_.copiers) - 1, [&] {
    try {
      if (Status status = MoveChunks(transfer, next_offset); !status.ok()) fail(std::move(status));
    } catch (const std::bad_alloc&) {
      ran_out = true;
    }
  });
  if (ran_out) return OutOfMemory("resize: out of host memory for the GPU's copies");
  return result;
}

Status Pipeline::Run(const Plan& plan, std::span<const std::byte> input,
                     std::span<std::byte> output, const std::function<bool()>& should_stop) {
  HP_RETURN_IF_ERROR(CheckArithmetic(plan));
  if (output.empty()) return {};
  HP_RETURN_IF_ERROR(CheckTableSize(plan.state().program, kMostTableBytes));
  Program program = plan.state().program;
  const PackedInput packed(program, std::ssize(input));
  const int64_t input_bytes = Aligned(packed.size_bytes());
  HP_ASSIGN_OR_RETURN(Lowered lowered, Lower(std::move(program), input_bytes));

  // One buffer holds the tables, the input and the output. The first two go up together.
  const int64_t table_bytes = Aligned(std::ssize(lowered.tables));
  lowered.tables.resize(table_bytes);
  HP_ASSIGN_OR_RETURN(const Memory memory,
                      memory_.Borrow(table_bytes + input_bytes + std::ssize(output), should_stop));
  const PlacedItem item{lowered.parts, memory.get(), memory.get() + table_bytes,
                        memory.get() + table_bytes + input_bytes};

  const auto upload = [&](Stream& stream, int64_t offset, Transfer::Pinned pinned) {
    const int64_t of_tables = std::clamp<int64_t>(table_bytes - offset, 0, std::ssize(pinned));
    if (of_tables > 0) std::memcpy(pinned.data(), &lowered.tables[offset], of_tables);
    if (of_tables < std::ssize(pinned)) {
      packed.Gather(input.data(), offset + of_tables - table_bytes, pinned.subspan(of_tables));
    }
    return stream.Upload(pinned, memory.get() + offset);
  };
  HP_RETURN_IF_ERROR(Move({table_bytes + packed.size_bytes(), upload}, should_stop));
  {
    HP_ASSIGN_OR_RETURN(const LanePool::Loan lane, lanes_.Borrow(/*wait=*/true));
    for (const Batch& batch : BatchesOf({&item, 1}))
      HP_RETURN_IF_ERROR(lane->stream->Launch(batch));
    HP_RETURN_IF_ERROR(lane->stream->Wait());
  }
  const auto download = [&](Stream& stream, int64_t offset, Transfer::Pinned pinned) {
    return stream.Download(item.output + offset, pinned);
  };
  const auto deliver = [&](int64_t offset, Transfer::Pinned pinned) {
    std::memcpy(&output[offset], pinned.data(), pinned.size());
  };
  return Move({std::ssize(output), download, deliver}, should_stop);
}

}  // namespace halfpixel::internal::cuda
