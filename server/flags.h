#pragma once

#include <variant>

#include "server/server.h"

namespace halfpixel {

// Reads halfpixel-server's flags and their HALFPIXEL_ variables. For --help, --version or a wrong
// call it prints what there is to say and returns the exit status.
std::variant<ServerOptions, int> ParseFlags(int argc, const char* const* argv);

}  // namespace halfpixel
