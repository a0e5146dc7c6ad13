halfpixel_test(core_cuda_test SOURCES cases.cc cuda_test.cc host_device.cc LIBRARIES core_test_support)
