#pragma once

#include <csetjmp>
#include <cstdio>  // jpeglib.h needs it first.
#include <string>

// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

namespace halfpixel::codec {

// A libjpeg error manager that prints nothing and, on an error, jumps to `jump`.
struct JpegErrors : jpeg_error_mgr {
  JpegErrors() {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr info) {
      std::longjmp(static_cast<JpegErrors*>(info->err)->jump, 1);
    };
    output_message = [](j_common_ptr) {};
  }

  std::string LastMessage() {
    jpeg_common_struct info = {.err = this};
    char text[JMSG_LENGTH_MAX];
    format_message(&info, text);
    return text;
  }

  std::jmp_buf jump;
};

}  // namespace halfpixel::codec
