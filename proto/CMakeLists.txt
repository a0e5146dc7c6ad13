set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})

# proto_library(NAME PROTO...), each PROTO a path without its suffix.
# Messages only: the server and the client speak raw byte buffers, so they need no gRPC stubs.
function(proto_library name)
  list(TRANSFORM ARGN APPEND .proto OUTPUT_VARIABLE inputs)
  list(TRANSFORM ARGN PREPEND ${generated}/ OUTPUT_VARIABLE stems)
  list(TRANSFORM stems APPEND .pb.cc OUTPUT_VARIABLE sources)
  list(TRANSFORM stems APPEND .pb.h OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc --cpp_out=${generated} ${inputs}
    DEPENDS ${inputs}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  add_library(${name} STATIC ${sources} ${headers})
  target_include_directories(${name} SYSTEM PUBLIC ${generated})
  target_link_libraries(${name} PUBLIC protobuf::libprotobuf)
endfunction()

proto_library(halfpixel_proto halfpixel/v1/tensor halfpixel/v1/recipe halfpixel/v1/resizer)

# Apart, so that the client library can share a program with Triton's and with gRPC's reflection
# library, which have these messages too.
proto_library(halfpixel_inference_proto inference/inference)
proto_library(halfpixel_grpc_proto grpc/health/v1/health grpc/reflection/v1alpha/reflection)
