find_package(gRPC CONFIG REQUIRED)
find_package(prometheus-cpp CONFIG REQUIRED)
find_package(civetweb CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(CLI11 CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(OpenSSL REQUIRED)

add_compile_definitions(HALFPIXEL_VERSION="${PROJECT_VERSION}")

add_library(halfpixel_job STATIC job/batch.cc job/estimate.cc job/job.cc job/workshop.cc)
target_link_libraries(halfpixel_job PUBLIC halfpixel_admission halfpixel_pipeline)

add_library(halfpixel_assembler STATIC rpc/assembler.cc)
target_link_libraries(halfpixel_assembler PUBLIC halfpixel_base halfpixel_proto)

add_library(halfpixel_inference STATIC
  inference/contents.cc inference/models.cc inference/parameters.cc inference/request.cc)
target_link_libraries(halfpixel_inference
  PUBLIC halfpixel_inference_proto halfpixel_recipe halfpixel_wire)

add_library(halfpixel_library_logs STATIC library_logs.cc)
target_link_libraries(halfpixel_library_logs PRIVATE gRPC::gpr protobuf::libprotobuf)

add_library(halfpixel_server_lib STATIC
  address.cc
  http.cc
  inference/exchange.cc
  inference/service.cc
  metrics.cc
  rpc/call.cc
  rpc/credentials.cc
  rpc/health.cc
  rpc/reflection.cc
  rpc/resize_stream_call.cc
  rpc/service.cc
  rpc/stream_call.cc
  rpc/unary_call.cc
  security/keyring.cc
  server.cc)
target_link_libraries(halfpixel_server_lib
  PUBLIC halfpixel_job
  PRIVATE halfpixel_assembler halfpixel_grpc_proto halfpixel_inference halfpixel_secrets
          halfpixel_wire civetweb::civetweb ICU::uc prometheus-cpp::core)

add_library(halfpixel-server-main OBJECT flags.cc log.cc main.cc)
target_link_libraries(halfpixel-server-main PUBLIC
  halfpixel_library_logs halfpixel_server_lib
  CLI11::CLI11 nlohmann_json::nlohmann_json spdlog::spdlog)

add_executable(halfpixel-server)
target_link_libraries(halfpixel-server PRIVATE halfpixel-server-main)
