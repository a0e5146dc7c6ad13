add_library(halfpixel_base STATIC base/status.cc base/tensor.cc)
target_include_directories(halfpixel_base PUBLIC include)

add_library(halfpixel_core INTERFACE)
target_link_libraries(halfpixel_core INTERFACE halfpixel_base)
