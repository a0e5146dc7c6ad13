#include "core/cpu/scratch.h"

#include <new>
#include <utility>

namespace halfpixel::internal {
namespace {

constexpr std::align_val_t kAlignment{64};

#if defined(__SANITIZE_ADDRESS__)
constexpr size_t kLargestKept = 0;  // An oversized block would hide an overrun.
#else
constexpr size_t kLargestKept = size_t{4} << 20;
#endif

}  // namespace

void Scratch::Free::operator()(std::byte* bytes) const { ::operator delete(bytes, kAlignment); }

Scratch::Block& Scratch::Spare() {
  thread_local Block spare;
  return spare;
}

Scratch::Scratch(size_t bytes) : block_(std::exchange(Spare(), {})) {
  if (block_.size >= bytes) return;
  block_ = {};
  block_.bytes.reset(static_cast<std::byte*>(::operator new(bytes, kAlignment)));
  block_.size = bytes;
}

Scratch::~Scratch() {
  if (block_.size <= kLargestKept) Spare() = std::move(block_);
}

}  // namespace halfpixel::internal
