add_executable(halfpixel-gpu-bench bench.cc)
target_link_libraries(halfpixel-gpu-bench PRIVATE halfpixel_core CUDA::cudart_static)
