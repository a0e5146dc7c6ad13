// Compares an answer with the expected one where it lies, in gRPC's slices.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <utility>

#include "core/base/errors.h"
#include "loadtest/load/driver.h"
#include "proto/transport/wire.h"

namespace halfpixel::load {

class AnswerCheck {
 public:
  // `wanted` is the sample's expected bytes, as the method lays them out.
  AnswerCheck(const Sample& sample, const v1::Result& result, rpc::Slices wanted)
      : sample_(sample), wanted_(std::move(wanted)) {
    for (const v1::OutputInfo& output : result.outputs()) size_bytes_ += output.size_bytes();
    if (!sample.expected) return;
    const auto& outputs = sample.expected->result.outputs();
    if (!std::equal(outputs.begin(), outputs.end(), result.outputs().begin(),
                    result.outputs().end(), SameShape)) {
      status_ = Wrong("WRONG_SHAPE", "the outputs' number, format, type, shape or size differs");
    }
  }

  // Takes the answer's next bytes.
  void Compare(const rpc::Slices& actual) {
    if (!sample_.expected) return;
    for (const grpc::Slice& slice : actual) {
      for (std::string_view rest = rpc::AsChars(slice); !rest.empty() && status_.ok();) {
        const std::string_view piece = NextWanted(rest.size());
        if (piece.empty()) {
          status_ = Wrong("WRONG_SIZE", "the answer has too many bytes");
        } else if (!rest.starts_with(piece)) {
          status_ = Wrong("WRONG_BYTES", "the bytes differ from the first answer's");
        }
        rest.remove_prefix(piece.size());
      }
    }
  }

  // Takes all the bytes at once. Their framing holds their size, so that is looked at first.
  void CompareWhole(const rpc::Slices& actual) {
    if (sample_.expected && status_.ok() && rpc::TotalSize(actual) != rpc::TotalSize(wanted_)) {
      status_ = Wrong("WRONG_SIZE", "the answer has too many or too few bytes");
    }
    Compare(actual);
  }

  Status Finish() {
    if (!status_.ok() || NextWanted(1).empty()) return status_;
    return Wrong("WRONG_SIZE", "the answer has too few bytes");
  }

  int64_t size_bytes() const { return size_bytes_; }

 private:
  static bool SameShape(const v1::OutputInfo& a, const v1::OutputInfo& b) {
    return a.format() == b.format() && a.size_bytes() == b.size_bytes() &&
           a.tensor().SerializeAsString() == b.tensor().SerializeAsString();
  }

  // Takes up to `size` bytes. Gives none only at the end.
  std::string_view NextWanted(size_t size) {
    for (; slice_ < wanted_.size(); ++slice_, offset_ = 0) {
      const std::string_view piece = rpc::AsChars(wanted_[slice_]).substr(offset_, size);
      offset_ += piece.size();
      if (!piece.empty()) return piece;
    }
    return {};
  }

  Status Wrong(const char* reason, const char* what) const {
    return {StatusCode::kDataLoss, reason, Concat(sample_.request.id, ": ", what)};
  }

  const Sample& sample_;
  const rpc::Slices wanted_;
  Status status_;
  int64_t size_bytes_ = 0;
  size_t slice_ = 0;
  size_t offset_ = 0;
};

}  // namespace halfpixel::load
