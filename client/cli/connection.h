#pragma once

#include <memory>

#include "client/cli/arguments.h"
#include "halfpixel/client.h"
#include "server/recipe/catalog.h"
#include "server/server.h"

namespace halfpixel::cli {

// A client of the server that --server names, or else of one started in this process.
struct Connection {
  static StatusOr<Connection> Open(const Arguments& arguments);

  recipe::Catalog::Presets Presets() const;

  std::unique_ptr<Server> own_server;  // First, so that it outlives the client.
  Client client;
  v1::GetServerInfoResponse info;
};

}  // namespace halfpixel::cli
