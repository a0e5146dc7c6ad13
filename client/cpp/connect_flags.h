// The flags for ConnectOptions, which every program that takes --server shares.
#pragma once

#include <CLI/CLI.hpp>

#include "halfpixel/channel.h"

namespace halfpixel {

// Each flag needs `server`, the program's own --server.
inline void AddConnectFlags(CLI::App& app, CLI::Option* server, ConnectOptions& options) {
  const auto finish = [server](CLI::Option* flag) { flag->needs(server)->group("Credentials"); };
  const auto add = [&](const char* name, std::string& target, const char* type, const char* help) {
    // An empty value, as from an unset variable, must not turn TLS off.
    const auto check = [](const std::string& value) { return value.empty() ? "is empty" : ""; };
    finish(app.add_option(name, target, help)->type_name(type)->check(check));
  };
  finish(app.add_flag("--tls", options.tls, "Use TLS. Each --tls-... flag implies it"));
  add("--tls-ca", options.tls_ca_file, "FILE", "Authorities to trust. Default: the system's");
  add("--tls-cert", options.tls_cert_file, "FILE", "This client's certificate, for mutual TLS");
  add("--tls-key", options.tls_key_file, "FILE", "That certificate's key");
  add("--tls-server-name", options.tls_server_name, "NAME",
      "The name in the server's certificate. Default: the host");
  add("--token-file", options.token_file, "FILE", "Holds the bearer token to send");
}

}  // namespace halfpixel
