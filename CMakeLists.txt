cmake_minimum_required(VERSION 3.22)
project(halfpixel VERSION 0.1.0 LANGUAGES C CXX)

option(HALFPIXEL_SERVICE "Build the server and the clients, not only the engine" ON)
option(HALFPIXEL_TESTS "Build the tests" OFF)
set(HALFPIXEL_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CCACHE})
endif()

# A fused multiply-add rounds differently, and results must not depend on the processor.
add_compile_options(
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-ffp-contract=off>")
if(HALFPIXEL_SANITIZE)
  add_compile_options(-fsanitize=${HALFPIXEL_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${HALFPIXEL_SANITIZE})
endif()

# Internal headers are included by their path from here.
include_directories(${PROJECT_SOURCE_DIR})

add_subdirectory(core)
if(HALFPIXEL_SERVICE)
  add_subdirectory(proto)
  add_subdirectory(server/codec)
  add_subdirectory(server/recipe)
  add_subdirectory(server)
  add_subdirectory(client/cpp)
  add_subdirectory(client/cli)
  add_custom_target(programs DEPENDS halfpixel halfpixel-server)
endif()
if(HALFPIXEL_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
