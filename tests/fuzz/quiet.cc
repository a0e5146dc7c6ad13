// Protobuf logs every string that is not UTF-8.
#include "server/library_logs.h"
#include "tests/fuzz/fuzz.h"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace halfpixel;
  RedirectLibraryLogs([](const char* /*library*/, LibrarySeverity severity, std::string_view text) {
    fuzz::Require(severity != LibrarySeverity::kFatal, text);
  });
  return 0;
}
