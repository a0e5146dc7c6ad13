find_package(JPEG REQUIRED)
halfpixel_test(codec_test SOURCES codec_test.cc jpeg_test.cc LIBRARIES halfpixel_codec JPEG::JPEG)
