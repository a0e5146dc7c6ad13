# What makes builds quicker. It changes nothing that is built.

find_program(CCACHE ccache)
if(CCACHE)
  # Depend mode saves preprocessing each file twice. Precompiled headers need the sloppiness.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_DEPEND=1 CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# halfpixel_precompile(TARGET [HEADER...]) precompiles the common standard headers and those given.
# It pays for a target of many small files, where parsing headers is half of the work.
function(halfpixel_precompile target)
  # Clang refuses a precompiled header that ccache restores for files with other timestamps.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    target_precompile_headers(${target} PRIVATE
      <algorithm> <array> <chrono> <cmath> <functional> <map> <memory> <mutex> <optional> <span>
      <string> <variant> <vector> ${ARGN})
  endif()
endfunction()
