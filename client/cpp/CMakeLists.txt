add_library(halfpixel_client STATIC channel.cc client.cc item_stream.cc retry.cc)
target_include_directories(halfpixel_client PUBLIC include)
target_link_libraries(halfpixel_client PUBLIC halfpixel_base halfpixel_proto
  PRIVATE halfpixel_secrets halfpixel_wire)
