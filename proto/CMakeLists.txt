# Debian's Protobuf has no CMake config, and gRPC's config needs its targets first.
find_package(Protobuf REQUIRED)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

set(protos tensor recipe resizer)
list(TRANSFORM protos PREPEND halfpixel/v1/)
list(TRANSFORM protos APPEND .proto OUTPUT_VARIABLE inputs)
list(TRANSFORM protos PREPEND ${generated}/)
list(TRANSFORM protos APPEND .pb.cc OUTPUT_VARIABLE sources)
list(TRANSFORM protos APPEND .pb.h OUTPUT_VARIABLE headers)

# Messages only: the server and the client speak raw byte buffers, so they need no gRPC stubs.
add_custom_command(
  OUTPUT ${sources} ${headers}
  COMMAND protobuf::protoc --cpp_out=${generated} ${inputs}
  DEPENDS ${inputs}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

add_library(halfpixel_proto STATIC ${sources} ${headers})
target_include_directories(halfpixel_proto SYSTEM PUBLIC ${generated})
target_link_libraries(halfpixel_proto PUBLIC protobuf::libprotobuf)

# Apart, so that the client library can share a program with Triton's, which has these messages too.
set(inference ${generated}/inference/inference.pb)
add_custom_command(
  OUTPUT ${inference}.cc ${inference}.h
  COMMAND protobuf::protoc --cpp_out=${generated} inference/inference.proto
  DEPENDS inference/inference.proto
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
add_library(halfpixel_inference_proto STATIC ${inference}.cc ${inference}.h)
target_link_libraries(halfpixel_inference_proto PUBLIC halfpixel_proto)
