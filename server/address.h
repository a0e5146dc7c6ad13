#pragma once

#include <string>

#include "halfpixel/status.h"

namespace halfpixel {

bool IsUnixAddress(const std::string& address);

// Fails, naming `flag` and the cause, unless `address` is well formed and can be bound now. gRPC
// would not say why, and would take over the Unix socket of a running server.
Status CheckCanListen(const char* flag, const std::string& address);

// Connects to a TCP address that we listen on and hangs up, to wake a thread blocked in accept.
void Knock(const std::string& address);

// Whether only this machine can reach an address that CheckCanListen has passed.
bool IsLocal(const std::string& address);

// A TCP address with its port replaced; a Unix address as it is.
std::string WithPort(const std::string& address, int port);

}  // namespace halfpixel
