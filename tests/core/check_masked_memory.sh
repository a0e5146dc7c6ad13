#!/usr/bin/env bash
# Usage: check_masked_memory.sh OBJDUMP FILE
#
# Fails if x86-64 code has a masked memory access that can fault on the elements it leaves out. A
# masked move never does, but a compiler may fold one into an extract, a permute or a conversion.
# An emulator does not show the fault, so this reads the instructions and needs no AVX-512.
set -euo pipefail

"$1" --disassemble --demangle --no-show-raw-insn "$2" | awk '
  BEGIN {
    # The instructions that the kernels need, all of which suppress such faults.
    moves = "^vmov([au]p[sd]|dqu(8|16|32|64)|dqa(32|64))$"
    elementwise = "^(v(add|mul|div|blendm|cmp[a-z_]*)ps|vp(ord|addsw|blendmb|testmd|broadcastd))$"
  }
  />:$/ { function_name = $0; next }
  { sub(/#.*/, "") }
  # A mask, and a memory operand that is not a constant of the program.
  /\{%k[1-7]\}/ && /\(/ && !/\(%rip\)/ {
    if ($2 ~ moves) {
      masked_moves++
    } else if ($2 !~ elementwise) {
      if (function_name != "") print function_name
      function_name = ""
      print
      unsafe++
    }
  }
  END {
    printf "%d masked moves, %d unsafe instructions\n", masked_moves, unsafe
    # Without any masked move, this was not the machine code of the kernels.
    exit unsafe > 0 || masked_moves == 0
  }'
