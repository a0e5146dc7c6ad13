#include <iostream>

#include "client/cli/commands.h"
#include "client/cli/connection.h"
#include "client/cli/console.h"
#include "client/cli/report.h"
#include "core/base/errors.h"

namespace halfpixel::cli {

StatusOr<int> RunInfo(const Arguments& arguments) {
  HP_ASSIGN_OR_RETURN(const Connection connection, Connection::Open(arguments));
  std::cout << (arguments.json ? ToJson(connection.info) : ToText(connection.info));
  return kExitSuccess;
}

}  // namespace halfpixel::cli
