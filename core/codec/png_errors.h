#pragma once

#include <png.h>

#include <csetjmp>
#include <cstdio>

namespace halfpixel::codec {

// Handlers for libpng that print nothing and, on an error, jump to `jump`.
struct PngErrors {
  [[noreturn]] static void OnError(png_structp png, const char* text) {
    auto& self = *static_cast<PngErrors*>(png_get_error_ptr(png));
    std::snprintf(self.message, sizeof(self.message), "%s", text);
    std::longjmp(self.jump, 1);
  }
  static void OnWarning(png_structp, const char*) {}

  std::jmp_buf jump;
  char message[128] = "";
};

}  // namespace halfpixel::codec
