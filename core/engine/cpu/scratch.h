#pragma once

#include <array>
#include <cstddef>
#include <memory>

namespace halfpixel::internal {

// Uninitialised working memory, aligned to 64 bytes. Each thread keeps a few megabytes of it for
// the next item, since fresh pages cost more than most resizes.
class Scratch {
 public:
  explicit Scratch(size_t bytes);
  ~Scratch();

  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  std::byte* data() const { return block_.bytes.get(); }

 private:
  struct Free {
    void operator()(std::byte* bytes) const;
  };
  struct Block {
    std::unique_ptr<std::byte, Free> bytes;
    size_t size = 0;
  };
  using Spares = std::array<Block, 4>;  // The most recently used first.

  static Spares& ThreadSpares();

  Block block_;
};

}  // namespace halfpixel::internal
