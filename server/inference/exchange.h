#pragma once

#include <memory>
#include <string>

#include "server/inference/request.h"
#include "server/rpc/call.h"

namespace halfpixel::inference {

// One ModelInferRequest, from its bytes to those of its response. Use it on its call's strand.
class Exchange {
 public:
  explicit Exchange(const rpc::Slices& message);

  const std::string& id() const { return id_; }

  // Gives the request to a new job. Call it once.
  void Start(job::Job& job, const rpc::ServerState& server);

  // A ModelInferResponse. The job must be done, without error.
  rpc::Slices Response(const job::Job& job, bool in_stream) const;

  // A ModelStreamInferResponse. The job must be done.
  grpc::ByteBuffer StreamResponse(const job::Job& job) const;

 private:
  Request request_;
  Status parsed_;
  std::string id_;
  int64_t request_bytes_ = 0;
  // Filled on the thread pool, before the job runs.
  const std::shared_ptr<Batch> batch_ = std::make_shared<Batch>();
};

}  // namespace halfpixel::inference
