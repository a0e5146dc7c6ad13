# What the two ends of a connection share.
find_package(gRPC CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)

add_library(halfpixel_secrets STATIC secrets.cc)
target_link_libraries(halfpixel_secrets PUBLIC halfpixel_base OpenSSL::SSL)

add_library(halfpixel_wire STATIC parse.cc wire.cc)
target_link_libraries(halfpixel_wire PUBLIC halfpixel_base halfpixel_proto gRPC::grpc++)
