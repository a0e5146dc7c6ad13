#pragma once

#include <functional>
#include <string>

#include "client/cli/files.h"

namespace halfpixel::cli {

// Calls `visit` with each name in the file `list`, or on standard input if that is "-". Names end
// with a NUL if the first one does, or else with a line.
Status ReadFileList(const std::string& list, const std::function<void(const fs::path&)>& visit);

}  // namespace halfpixel::cli
