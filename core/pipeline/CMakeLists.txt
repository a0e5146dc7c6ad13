find_package(Threads REQUIRED)

# The part that needs only the standard library, so that ThreadSanitizer can check it.
add_library(halfpixel_memory STATIC buffer_pool.cc resources.cc)
target_link_libraries(halfpixel_memory PUBLIC halfpixel_base Threads::Threads)

if(HALFPIXEL_PIPELINE)
  add_library(halfpixel_pipeline STATIC flip.cc input.cc messages.cc pipeline.cc runner.cc work.cc)
  target_link_libraries(halfpixel_pipeline
    PUBLIC halfpixel_codec halfpixel_core halfpixel_memory halfpixel_proto halfpixel_recipe)
  set_source_files_properties(messages.cc PROPERTIES
    COMPILE_DEFINITIONS HALFPIXEL_VERSION="${PROJECT_VERSION}")
endif()
