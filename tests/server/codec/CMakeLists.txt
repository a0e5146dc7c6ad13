halfpixel_test(codec_test SOURCES codec_test.cc LIBRARIES halfpixel_codec)
