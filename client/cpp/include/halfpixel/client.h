// A client of the halfpixel.v1.Resizer service. resizer.proto documents the messages.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "halfpixel/channel.h"
#include "halfpixel/status.h"
#include "halfpixel/v1/resizer.pb.h"

namespace halfpixel {

// One item for Client::ResizeStream.
struct Request {
  // Handed back with the answer and never sent, so it may be any bytes and need not be unique.
  std::string id;
  v1::Item item;
  std::string data;  // The image file or the tensor.
};

struct Reply {
  v1::Result result;
  std::vector<std::string> data;  // One for each of `result.outputs`.
  v1::Timings timings;
};

// A stream takes no further item while it has this many unanswered, or this many of their input
// bytes. One item is always allowed, whatever its size.
struct StreamOptions {
  int max_items = 64;
  int64_t max_bytes = int64_t{64} << 20;
};

// Thread-safe and cheap to copy; copies share a connection. Every call blocks.
class Client {
 public:
  // Gives the next item, or nothing once there are no more.
  using Source = std::function<std::optional<Request>()>;
  using Sink = std::function<void(const std::string& id, StatusOr<Reply> answer)>;

  // A client on OpenChannel's channel. Fails as that does.
  static StatusOr<Client> Connect(const std::string& address, const ConnectOptions& options = {});

  // Uses a channel of the caller's. gRPC's default message limits are enough.
  explicit Client(std::shared_ptr<grpc::Channel> channel);

  // One item, of any size.
  StatusOr<Reply> Resize(const v1::Item& item, std::string_view data) const;

  // Pulls items from `source` and gives each answer to `sink`, in the order they finish. Both run
  // on the calling thread. When the stream is asked to move on, is refused for overload or is lost,
  // another is opened and only the unanswered items are sent again.
  //
  // An item's own error goes to `sink` and the rest go on. An error is returned only if the
  // call fails for good: the items then unanswered never reach `sink`, and no more are pulled.
  Status ResizeStream(const Source& source, const Sink& sink,
                      const StreamOptions& options = {}) const;

  // What Resize would return, without the pixels. `data` is not needed for a tensor.
  StatusOr<v1::ExplainResponse> Explain(const v1::Item& item, std::string_view data = {}) const;

  StatusOr<v1::ImportRecipeResponse> ImportRecipe(const v1::ImportRecipeRequest& request) const;

  StatusOr<v1::GetServerInfoResponse> GetServerInfo() const;

 private:
  std::shared_ptr<grpc::Channel> channel_;
  std::chrono::milliseconds retry_timeout_ = ConnectOptions().retry_timeout;
};

}  // namespace halfpixel
