#pragma once

#include <variant>

#include "server/log.h"
#include "server/server.h"

namespace halfpixel {

struct Flags {
  ServerOptions server;
  LogLevel log_level = LogLevel::kInfo;
};

// Reads the command line and the HALFPIXEL_ variables. Gives an exit status instead once it has
// printed the help, the version or an error.
std::variant<Flags, int> ParseFlags(int argc, const char* const* argv);

}  // namespace halfpixel
