#pragma once

#include <memory>
#include <string_view>

#include "client/cli/arguments.h"
#include "core/recipe/catalog.h"
#include "halfpixel/client.h"

namespace halfpixel::cli {

// What does a command's work: the server that --server names, or else this process's own pipeline.
// The methods are those of Client.
class Resizer {
 public:
  static StatusOr<std::unique_ptr<Resizer>> Open(const Arguments& arguments);

  virtual ~Resizer() = default;

  virtual Status ResizeStream(const Client::Source& source, const Client::Sink& sink) const = 0;
  virtual StatusOr<v1::ExplainResponse> Explain(const v1::Item& item,
                                                std::string_view data) const = 0;
  virtual const v1::GetServerInfoResponse& info() const = 0;
};

recipe::Catalog::Presets PresetsOf(const v1::GetServerInfoResponse& info);

}  // namespace halfpixel::cli
