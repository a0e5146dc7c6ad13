#include "server/http.h"

#include <civetweb.h>

#include <chrono>
#include <exception>
#include <future>

#include "core/base/errors.h"
#include "server/address.h"

namespace halfpixel {
namespace {

HttpServer::Page Answer(const HttpServer::Handler& handler, const mg_request_info& request) try {
  const std::string_view method = request.request_method;
  if (method != "GET" && method != "HEAD") return {405, "use GET\n"};
  return handler(request.local_uri ? request.local_uri : "");
} catch (const std::exception& error) {
  return {500, Concat(error.what(), '\n')};
}

// Takes every request, so CivetWeb's own handling of files and scripts is never reached.
int Respond(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const HttpServer::Page page =
      Answer(*static_cast<const HttpServer::Handler*>(request.user_data), request);
  std::string response =
      Concat("HTTP/1.1 ", page.status, ' ', mg_get_response_code_text(connection, page.status),
             "\r\nContent-Type: ", page.content_type, "\r\nContent-Length: ", page.body.size(),
             "\r\nAllow: GET, HEAD\r\nConnection: close\r\n\r\n");
  if (std::string_view(request.request_method) != "HEAD") response += page.body;
  mg_write(connection, response.data(), response.size());
  return page.status;
}

}  // namespace

StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(const char* flag,
                                                        const std::string& address,
                                                        Handler handler) {
  if (IsUnixAddress(address)) return InvalidOption(flag, ": \"", address, "\" is not HOST:PORT");
  if (address.starts_with('[') && mg_check_feature(MG_FEATURES_IPV6) == 0) {
    return InvalidOption(flag, ": cannot listen on \"", address,
                         "\": the installed CivetWeb library was built without IPv6");
  }
  HP_RETURN_IF_ERROR(CheckCanListen(flag, address));

  std::unique_ptr<HttpServer> server(new HttpServer(std::move(handler)));
  // A connection takes a thread, so a silent one must not keep it long.
  const char* options[] = {"listening_ports",    address.c_str(), "num_threads", "8",
                           "request_timeout_ms", "2000",          nullptr};
  mg_callbacks callbacks{};
  callbacks.begin_request = Respond;
  mg_init_library(0);
  server->context_ = mg_start(&callbacks, &server->handler_, options);
  mg_server_port bound{};
  if (!server->context_ || mg_get_server_ports(server->context_, 1, &bound) != 1) {
    return InvalidOption(flag, ": cannot listen on \"", address, '"');
  }
  server->address_ = WithPort(address, bound.port);
  return server;
}

// CivetWeb sees that it should stop only when a connection comes, or after two seconds.
HttpServer::~HttpServer() {
  if (context_) {
    const std::future<void> stopped = std::async(std::launch::async, mg_stop, context_);
    while (stopped.wait_for(std::chrono::milliseconds(5)) == std::future_status::timeout) {
      Knock(address_);
    }
  }
  mg_exit_library();
}

}  // namespace halfpixel
