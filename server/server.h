#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "halfpixel/status.h"
#include "server/job/report.h"
#include "server/options.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace halfpixel {

// Each is called on any thread.
struct ServerCallbacks {
  std::function<void(const job::Report&)> on_report = [](const job::Report&) {};
  security::OnReload on_reload = [](const char*, const Status&) {};
};

// The whole service. It prints nothing.
class Server {
 public:
  // Returns once it is serving. Fails, naming the option, on a wrong one or on a taken port.
  static StatusOr<std::unique_ptr<Server>> Start(const ServerOptions& options,
                                                 const ServerCallbacks& callbacks = {});

  // Calls Shutdown.
  ~Server();

  // Refuses new items, finishes those begun within the drain time, and stops serving.
  void Shutdown();

  // A channel to this server that uses no socket. Start no call on it once Shutdown has been
  // called: gRPC 1.51 crashes.
  std::shared_ptr<grpc::Channel> InProcessChannel();

  // As in the options, with the ports that were bound.
  const std::vector<std::string>& addresses() const;
  const std::string& metrics_address() const;

  // From loading the operator's recipes.
  const std::vector<std::string>& warnings() const;

  // Such as "halfpixel 0.1.0: avx2, 8 threads, memory budget 2048 MiB".
  std::string Summary() const;

 private:
  struct Impl;
  explicit Server(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace halfpixel
