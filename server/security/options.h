#pragma once

#include <functional>
#include <string>

#include "halfpixel/status.h"

namespace halfpixel::security {

// Paths, each empty if unused. docs/operations.md describes the files.
struct Options {
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;
  std::string token_file;
};

// Called when changed files were loaded or refused. `kind` is "tls" or "tokens".
using OnReload = std::function<void(const char* kind, const Status& outcome)>;

}  // namespace halfpixel::security
