// Doing a command's work in this process.
#pragma once

#include <memory>

#include "client/cli/arguments.h"
#include "client/cli/resizer.h"
#include "halfpixel/pipeline.h"

namespace halfpixel::cli {

// As --backend and --threads say.
StatusOr<std::unique_ptr<Pipeline>> OpenPipeline(const Arguments& arguments);

StatusOr<std::unique_ptr<Resizer>> OpenLocalResizer(const Arguments& arguments);

}  // namespace halfpixel::cli
