#pragma once

#include <memory>
#include <string>

#include "server/inference/request.h"
#include "server/job/batch.h"
#include "server/rpc/call.h"

namespace halfpixel::inference {

// One ModelInferRequest, from its bytes to those of its response. Use it on its call's strand.
class Exchange {
 public:
  Exchange(const rpc::Slices& message, rpc::Backend& backend,
           std::shared_ptr<const job::Job::Context> context, job::Clock::duration waited = {});

  const std::shared_ptr<job::Batch>& batch() const { return batch_; }

  // A ModelInferResponse. The batch must be done, without error.
  rpc::Slices Response(bool in_stream) const;

  // A ModelStreamInferResponse. The batch must be done.
  grpc::ByteBuffer StreamResponse() const;

 private:
  std::string id_;
  // Filled on the thread pool, before the batch runs.
  const std::shared_ptr<Inquiry> inquiry_ = std::make_shared<Inquiry>();
  std::shared_ptr<job::Batch> batch_;
};

}  // namespace halfpixel::inference
