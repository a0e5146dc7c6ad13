#include "server/address.h"

#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <cstdint>
#include <filesystem>
#include <memory>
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

using Targets = std::unique_ptr<addrinfo, void (*)(addrinfo*)>;

StatusOr<Targets> LookUp(const std::string& address) {
  const size_t colon = address.rfind(':');
  if (colon == 0 || colon == std::string::npos || !IsPort(address.substr(colon + 1))) {
    return InvalidOption("expected HOST:PORT, with a port from 0 to 65535");
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* targets = nullptr;
  if (const int error = getaddrinfo(host.c_str(), &address[colon + 1], &hints, &targets)) {
    return InvalidOption(gai_strerror(error));
  }
  return Targets(targets, freeaddrinfo);
}

bool IsLoopback(const addrinfo& target) {
  if (target.ai_family == AF_INET6) {
    return IN6_IS_ADDR_LOOPBACK(&reinterpret_cast<const sockaddr_in6*>(target.ai_addr)->sin6_addr);
  }
  const in_addr_t ip = ntohl(reinterpret_cast<const sockaddr_in*>(target.ai_addr)->sin_addr.s_addr);
  return ip >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

std::string TcpProblem(const std::string& address) {
  const StatusOr<Targets> found = LookUp(address);
  if (!found.ok()) return found.status().message();
  const Targets& targets = *found;
  // A name may have addresses that this machine lacks, but none may be another server's.
  int error = BindError(*targets);
  for (const addrinfo* next = targets->ai_next; next && error != EADDRINUSE; next = next->ai_next) {
    if (const int other = BindError(*next); other == 0 || other == EADDRINUSE) error = other;
  }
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

void Knock(const std::string& address) {
  const StatusOr<Targets> targets = LookUp(address);
  for (const addrinfo* next = targets.ok() ? targets->get() : nullptr; next; next = next->ai_next) {
    const int probe = socket(next->ai_family, next->ai_socktype | SOCK_NONBLOCK, next->ai_protocol);
    if (probe < 0) continue;
    (void)connect(probe, next->ai_addr, next->ai_addrlen);
    close(probe);
  }
}

bool IsLocal(const std::string& address) {
  if (IsUnixAddress(address)) return true;
  const StatusOr<Targets> targets = LookUp(address);
  return targets.ok() && IsLoopback(**targets);
}

std::string WithPort(const std::string& address, int port) {
  if (IsUnixAddress(address)) return address;
  return Concat(address.substr(0, address.rfind(':') + 1), port);
}

}  // namespace halfpixel
