halfpixel_test(pipeline_test SOURCES buffer_pool_test.cc pipeline_test.cc resources_test.cc
  LIBRARIES halfpixel_pipeline)
