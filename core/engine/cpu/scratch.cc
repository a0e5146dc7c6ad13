#include "core/engine/cpu/scratch.h"

#include <new>
#include <utility>

namespace halfpixel::internal {
namespace {

constexpr std::align_val_t kAlignment{64};

#if defined(__SANITIZE_ADDRESS__)
constexpr size_t kBytesKept = 0;  // An oversized block would hide an overrun.
#else
constexpr size_t kBytesKept = size_t{4} << 20;
#endif

}  // namespace

void Scratch::Free::operator()(std::byte* bytes) const { ::operator delete(bytes, kAlignment); }

Scratch::Spares& Scratch::ThreadSpares() {
  thread_local Spares spares;
  return spares;
}

Scratch::Scratch(size_t bytes) {
  Block* best = nullptr;
  for (Block& spare : ThreadSpares()) {
    if (spare.size >= bytes && (best == nullptr || spare.size < best->size)) best = &spare;
  }
  if (best != nullptr) {
    block_ = std::exchange(*best, {});
    return;
  }
  block_.bytes.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)));
  block_.size = bytes;
}

Scratch::~Scratch() {
  // Each spare moves back a place, as far as the first gap; what no longer fits is freed.
  size_t kept = 0;
  for (Block& spare : ThreadSpares()) {
    if (block_.size > 0) std::swap(spare, block_);
    if (kept + spare.size > kBytesKept) spare = {};
    kept += spare.size;
  }
}

}  // namespace halfpixel::internal
