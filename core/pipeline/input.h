#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "halfpixel/executor.h"

namespace halfpixel::pipeline {

// An input's bytes, left where the transport put them.
struct Pieces {
  std::vector<std::string_view> views;
  std::vector<std::shared_ptr<const void>> owners;

  int64_t size_bytes() const;
  void Append(const Pieces& more);
  void CopyTo(std::byte* target) const;
};

// Gives the engine a packed picture's rows straight from the pieces, which must outlive it.
class PieceRows final : public RowSource {
 public:
  explicit PieceRows(const Pieces& pieces) : rest_(pieces.views) {}

  Status Start(int64_t /*begin_column*/, int64_t /*end_column*/) override { return {}; }
  Status Read(int64_t y, std::span<std::byte> row) override;

 private:
  std::span<const std::string_view> rest_;
  size_t offset_ = 0;  // Of `rest_` in the picture.
};

}  // namespace halfpixel::pipeline
