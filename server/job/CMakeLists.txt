find_package(Threads REQUIRED)

# The part of this folder that needs only the standard library, so that ThreadSanitizer can check
# it. The rest is in ../CMakeLists.txt.
add_library(halfpixel_admission STATIC
  admission.cc buffer_pool.cc heap.cc intake.cc resources.cc scheduler.cc seats.cc)
target_link_libraries(halfpixel_admission PUBLIC Threads::Threads)
target_include_directories(halfpixel_admission PUBLIC ${PROJECT_SOURCE_DIR}/core/include)
