#include "server/address.h"

#include <netdb.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <system_error>

#include "core/base/errors.h"

namespace halfpixel {
namespace {

// Each of these returns what is wrong, or nothing.

std::string UnixProblem(std::string path) {
  if (path.starts_with("//")) path.erase(0, 2);  // gRPC's other spelling: unix:///absolute/path.
  sockaddr_un target{.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof target.sun_path) {
    return Concat("a socket's path takes 1 to ", sizeof target.sun_path - 1, " bytes");
  }
  path.copy(target.sun_path, path.size());
  const auto* generic = reinterpret_cast<const sockaddr*>(&target);

  // A socket that nothing listens on was left by a crash, and gRPC replaces it.
  std::error_code ignored;
  const bool exists = std::filesystem::is_socket(path, ignored);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
  int error = 0;
  if (exists) {
    if (connect(probe, generic, sizeof target) == 0 || errno != ECONNREFUSED) error = EADDRINUSE;
  } else if (bind(probe, generic, sizeof target) == 0) {
    unlink(path.c_str());
  } else {
    error = errno;
  }
  close(probe);
  return error == 0 ? "" : std::generic_category().message(error);
}

int BindError(const addrinfo& target) {
  const int probe = socket(target.ai_family, target.ai_socktype, target.ai_protocol);
  if (probe < 0) return errno;
  const int on = 1;
  setsockopt(probe, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  const int error = bind(probe, target.ai_addr, target.ai_addrlen) == 0 ? 0 : errno;
  close(probe);
  return error;
}

bool IsPort(const std::string& text) {
  uint16_t port = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), port);
  return error == std::errc() && *end == '\0';
}

std::string TcpProblem(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == 0 || colon == std::string::npos || !IsPort(address.substr(colon + 1))) {
    return "expected HOST:PORT, with a port from 0 to 65535";
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* targets = nullptr;
  if (const int error = getaddrinfo(host.c_str(), &address[colon + 1], &hints, &targets)) {
    return gai_strerror(error);
  }
  // A name may have addresses that this machine lacks, but none may be another server's.
  int error = BindError(*targets);
  for (const addrinfo* next = targets->ai_next; next && error != EADDRINUSE; next = next->ai_next) {
    if (const int other = BindError(*next); other == 0 || other == EADDRINUSE) error = other;
  }
  freeaddrinfo(targets);
  return error == 0 ? "" : std::generic_category().message(error);
}

}  // namespace

bool IsUnixAddress(const std::string& address) { return address.starts_with("unix:"); }

Status CheckCanListen(const char* flag, const std::string& address) {
  const std::string problem = IsUnixAddress(address)
                                  ? UnixProblem(address.substr(address.find(':') + 1))
                                  : TcpProblem(address);
  if (problem.empty()) return {};
  return InvalidOption(flag, ": cannot listen on \"", address, "\": ", problem);
}

std::string WithPort(const std::string& address, int port) {
  if (IsUnixAddress(address)) return address;
  return Concat(address.substr(0, address.rfind(':') + 1), port);
}

}  // namespace halfpixel
