#include "client/cli/resizer.h"

#include <algorithm>
#include <utility>

#include "client/cli/local_resizer.h"
#include "core/base/errors.h"

namespace halfpixel::cli {
namespace {

class RemoteResizer final : public Resizer {
 public:
  RemoteResizer(Client client, v1::GetServerInfoResponse info)
      : client_(std::move(client)), info_(std::move(info)) {}

  Status ResizeStream(const Client::Source& source, const Client::Sink& sink) const override {
    // A server with many threads needs more items than the default to stay busy.
    StreamOptions options;
    options.max_items = std::max(options.max_items, 2 * info_.threads());
    return client_.ResizeStream(source, sink, options);
  }

  StatusOr<v1::ExplainResponse> Explain(const v1::Item& item,
                                        std::string_view data) const override {
    return client_.Explain(item, data);
  }

  const v1::GetServerInfoResponse& info() const override { return info_; }

 private:
  Client client_;
  v1::GetServerInfoResponse info_;
};

}  // namespace

StatusOr<std::unique_ptr<Resizer>> Resizer::Open(const Arguments& arguments) {
  if (!arguments.server) return OpenLocalResizer(arguments);
  if (arguments.server->empty()) return InvalidOption("--server: the address is empty");
  HP_ASSIGN_OR_RETURN(Client client, Client::Connect(*arguments.server, arguments.connect));
  HP_ASSIGN_OR_RETURN(v1::GetServerInfoResponse info, client.GetServerInfo());
  return {std::make_unique<RemoteResizer>(std::move(client), std::move(info))};
}

recipe::Catalog::Presets PresetsOf(const v1::GetServerInfoResponse& info) {
  recipe::Catalog::Presets presets;
  for (const v1::Preset& preset : info.presets()) presets[preset.name()] = preset.recipe();
  return presets;
}

}  // namespace halfpixel::cli
