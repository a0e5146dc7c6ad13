// The signature that all of Netpbm's formats share, whether they are read or not.
#pragma once

#include <string_view>

namespace halfpixel::codec {

// `kinds` are the letters that may follow the P. A number, a comment or PAM's WIDTH comes next.
inline bool IsNetpbm(std::string_view head, std::string_view kinds) {
  constexpr std::string_view kHeaderStarts = "0123456789#W";
  const size_t next = head.find_first_not_of(" \t\r\n", 2);
  return next > 2 && next < head.size() && head[0] == 'P' &&
         kinds.find(head[1]) != std::string_view::npos &&
         kHeaderStarts.find(head[next]) != std::string_view::npos;
}

}  // namespace halfpixel::codec
