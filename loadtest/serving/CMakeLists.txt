add_executable(discard-server discard_server.cc)
target_link_libraries(discard-server PRIVATE halfpixel_job halfpixel_wire)
