// What gRPC and protobuf would print on standard error. Where that goes depends on their releases.
#pragma once

#include <string_view>

namespace halfpixel {

enum class LibrarySeverity { kInfo, kError, kFatal };  // After kFatal the process aborts.

// Called on any thread.
using LibraryLog = void (*)(const char* library, LibrarySeverity severity,
                            std::string_view message);

// Call it once, before either library is used.
void RedirectLibraryLogs(LibraryLog log);

}  // namespace halfpixel
