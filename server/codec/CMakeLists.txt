find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(TIFF 4.5 REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(ZLIB REQUIRED)

# libwebp's packages have no CMake files, and OpenCV's come only with all of OpenCV.
find_path(WEBP_INCLUDE_DIR webp/demux.h REQUIRED)
find_path(OPENCV_INCLUDE_DIR opencv2/imgcodecs.hpp PATH_SUFFIXES opencv4 REQUIRED)
foreach(name webp webpdemux webpmux opencv_core opencv_imgcodecs)
  find_library(${name}_LIBRARY ${name} REQUIRED)
endforeach()

add_library(halfpixel_opencv MODULE opencv_module.cc)
target_include_directories(halfpixel_opencv SYSTEM PRIVATE ${OPENCV_INCLUDE_DIR})
target_link_libraries(halfpixel_opencv PRIVATE
  halfpixel_base ${opencv_imgcodecs_LIBRARY} ${opencv_core_LIBRARY})
set_target_properties(halfpixel_opencv PROPERTIES CXX_VISIBILITY_PRESET hidden)

add_library(halfpixel_codec STATIC
  color.cc decode.cc encode.cc formats.cc opencv_loader.cc orientation.cc tensor_sink.cc
  bmp_decoder.cc
  gif_decoder.cc
  jpeg_bits.cc jpeg_decoder.cc jpeg_encoder.cc jpeg_hook.cc jpeg_huffman.cc jpeg_markers.cc
  jpeg_scan.cc jpeg_window.cc
  png_decoder.cc png_encoder.cc
  tiff_decoder.cc tiff_encoder.cc tiff_file.cc tiff_samples.cc
  webp_decoder.cc webp_encoder.cc)
target_include_directories(halfpixel_codec SYSTEM PRIVATE ${WEBP_INCLUDE_DIR})
target_link_libraries(halfpixel_codec
  PUBLIC halfpixel_base
  PRIVATE JPEG::JPEG PNG::PNG TIFF::TIFF GIF::GIF ZLIB::ZLIB
          ${webpdemux_LIBRARY} ${webpmux_LIBRARY} ${webp_LIBRARY} ${CMAKE_DL_LIBS})
set_source_files_properties(opencv_loader.cc PROPERTIES
  COMPILE_DEFINITIONS HALFPIXEL_OPENCV_MODULE="$<TARGET_FILE_NAME:halfpixel_opencv>")
add_dependencies(halfpixel_codec halfpixel_opencv)
