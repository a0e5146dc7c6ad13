// Messages for the person at the terminal.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <string_view>

namespace halfpixel::cli {

inline constexpr int kExitSuccess = 0;
inline constexpr int kExitFailure = 1;  // An item failed, or the server did.
inline constexpr int kExitWrongCall = 2;

// `text` with control characters, invisible ones and invalid UTF-8 written as \xNN. File names and
// a server's words could otherwise forge lines or drive the terminal.
std::string Printable(std::string_view text);

bool IsUtf8(std::string_view text);

// Writes Printable(text) and a newline, above the status line if there is one. Thread-safe.
void PrintLine(std::ostream& stream, std::string_view text);

// Replaces the last line of the terminal that standard error is. An empty text removes it.
void SetStatusLine(std::string text);

// Each writes one line to standard error.
void PrintError(std::string_view message);
void PrintWarning(std::string_view message);

// Such as "1 file" and "2 files".
std::string Count(int64_t count, std::string_view noun);

// Such as "512 B" and "1.5 MiB".
std::string ByteCount(int64_t bytes);

}  // namespace halfpixel::cli
