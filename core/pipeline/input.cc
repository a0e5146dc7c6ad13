#include "core/pipeline/input.h"

#include "core/base/errors.h"

namespace halfpixel::pipeline {

int64_t Pieces::size_bytes() const {
  int64_t total = 0;
  for (const std::string_view view : views) total += std::ssize(view);
  return total;
}

void Pieces::Append(const Pieces& more) {
  views.insert(views.end(), more.views.begin(), more.views.end());
  owners.insert(owners.end(), more.owners.begin(), more.owners.end());
}

void Pieces::CopyTo(std::byte* target) const {
  char* next = reinterpret_cast<char*>(target);
  for (const std::string_view view : views) next += view.copy(next, view.size());
}

Status PieceRows::Read(int64_t y, std::span<std::byte> row) {
  size_t position = y * row.size();
  while (!row.empty()) {
    if (rest_.empty() || position < offset_) return InvalidInput("data: lacks row ", y);
    const std::string_view piece = rest_.front();
    if (position >= offset_ + piece.size()) {
      offset_ += piece.size();
      rest_ = rest_.subspan(1);
      continue;
    }
    const size_t size =
        piece.copy(reinterpret_cast<char*>(row.data()), row.size(), position - offset_);
    position += size;
    row = row.subspan(size);
  }
  return {};
}

}  // namespace halfpixel::pipeline
