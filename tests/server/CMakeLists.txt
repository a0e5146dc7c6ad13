halfpixel_test(client_test SOURCES client_test.cc LIBRARIES halfpixel_client halfpixel_server_lib)
target_compile_definitions(client_test PRIVATE HALFPIXEL_SERVER="$<TARGET_FILE:halfpixel-server>")
add_dependencies(client_test halfpixel-server)
