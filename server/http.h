#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "halfpixel/status.h"

struct mg_context;

namespace halfpixel {

// Answers GET and HEAD with plain text, on threads of its own.
class HttpServer {
 public:
  struct Page {
    int status = 200;
    std::string body;
    const char* content_type = "text/plain; charset=utf-8";
  };
  using Handler = std::function<Page(std::string_view path)>;

  // `flag` names the address in errors.
  static StatusOr<std::unique_ptr<HttpServer>> Start(const char* flag, const std::string& address,
                                                     Handler handler);
  ~HttpServer();

  const std::string& address() const { return address_; }  // With the port that was bound.

 private:
  explicit HttpServer(Handler handler) : handler_(std::move(handler)) {}

  Handler handler_;
  mg_context* context_ = nullptr;
  std::string address_;
};

}  // namespace halfpixel
