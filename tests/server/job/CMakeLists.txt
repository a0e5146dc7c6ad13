halfpixel_test(admission_test SOURCES admission_test.cc scheduler_test.cc
  LIBRARIES halfpixel_admission)
