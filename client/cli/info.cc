#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/console.h"
#include "client/cli/report.h"
#include "client/cli/resizer.h"
#include "core/base/errors.h"

namespace halfpixel::cli {

StatusOr<int> RunInfo(const Arguments& arguments) {
  HP_ASSIGN_OR_RETURN(const std::unique_ptr<Resizer> resizer, Resizer::Open(arguments));
  std::cout << (arguments.json ? ToJson(resizer->info()) : ToText(resizer->info()));
  return kExitSuccess;
}

}  // namespace halfpixel::cli
