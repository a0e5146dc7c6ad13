# Only ./run bench builds this.
add_library(halfpixel_bench MODULE EXCLUDE_FROM_ALL shim.cc)
target_link_libraries(halfpixel_bench PRIVATE halfpixel_pipeline)
# Binding its own symbols at link time makes calls as direct as they are in the server.
target_link_options(halfpixel_bench PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
