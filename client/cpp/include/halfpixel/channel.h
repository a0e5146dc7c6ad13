// Reaching a server: TLS, mutual TLS, bearer tokens, and noticing that it has gone silent.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "halfpixel/status.h"

namespace grpc {
class Channel;
}  // namespace grpc

namespace halfpixel {

// Files are read once, when connecting. Certificates and keys are PEM.
struct ConnectOptions {
  bool tls = false;             // Each of the next four implies it.
  std::string tls_ca_file;      // The authorities to trust. Default: the system's.
  std::string tls_cert_file;    // The client's chain, for mutual TLS,
  std::string tls_key_file;     // and its key, unencrypted.
  std::string tls_server_name;  // What the server's certificate must name. Default: the host.

  // Sent with every call, and in the clear without TLS. Give the token, or a file whose first
  // token is used.
  std::string token;
  std::string token_file;

  std::chrono::milliseconds connect_timeout = std::chrono::seconds(5);
  // While calls are open, a server that says nothing for about this long, even when pinged, is
  // lost. A busy server answers pings. At least 2 s, or 0 to wait for ever.
  std::chrono::milliseconds silence_timeout = std::chrono::seconds(60);
  // A Client gives up when kUnavailable has been its only answer for this long.
  std::chrono::milliseconds retry_timeout = std::chrono::seconds(10);
};

// Makes a channel of its own to "HOST:PORT" or "unix:PATH", for a Client or for any other stub.
// Calls take turns over all addresses of HOST, which is looked up again when a connection ends.
// A wrong option or file gives kInvalidArgument. It fails with kUnavailable, reason UNREACHABLE, as
// soon as every address has refused the connection or the handshake, or after `connect_timeout`.
StatusOr<std::shared_ptr<grpc::Channel>> OpenChannel(const std::string& address,
                                                     const ConnectOptions& options = {});

}  // namespace halfpixel
