#include "client/cli/connection.h"

#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

StatusOr<Connection> StartOwnServer(const Arguments& arguments) {
  ServerOptions options;
  options.job.backend = arguments.backend;
  options.job.threads = arguments.threads;
  if (arguments.command == Command::kExplain || arguments.dry_run || arguments.resume) {
    // Explain takes a whole image in one message, and should take any that `resize` does.
    options.max_message_bytes += options.job.limits.max_input_bytes;
  }
  StatusOr<std::unique_ptr<Server>> server = Server::Start(options);
  if (!server.ok()) return InvalidOption(server.status().message());
  const Client client((*server)->InProcessChannel());
  return Connection{*std::move(server), client};
}

StatusOr<Connection> Dial(const std::string& address, const ConnectOptions& options) {
  if (address.empty()) return InvalidOption("--server: the address is empty");
  HP_ASSIGN_OR_RETURN(const Client client, Client::Connect(address, options));
  return Connection{nullptr, client};
}

}  // namespace

StatusOr<Connection> Connection::Open(const Arguments& arguments) {
  HP_ASSIGN_OR_RETURN(Connection connection, arguments.server
                                                 ? Dial(*arguments.server, arguments.connect)
                                                 : StartOwnServer(arguments));
  HP_ASSIGN_OR_RETURN(connection.info, connection.client.GetServerInfo());
  return connection;
}

recipe::Catalog::Presets Connection::Presets() const {
  recipe::Catalog::Presets presets;
  for (const v1::Preset& preset : info.presets()) presets[preset.name()] = preset.recipe();
  return presets;
}

}  // namespace halfpixel::cli
