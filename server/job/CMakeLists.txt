# The part of this folder that needs only the standard library, so that ThreadSanitizer can check
# it. The rest is in ../CMakeLists.txt.
add_library(halfpixel_admission STATIC admission.cc heap.cc intake.cc scheduler.cc seats.cc)
target_link_libraries(halfpixel_admission PUBLIC halfpixel_memory)
