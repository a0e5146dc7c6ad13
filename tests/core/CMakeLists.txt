add_library(core_test_support STATIC oracle.cc random_spec.cc support.cc)
target_link_libraries(core_test_support PUBLIC halfpixel_core GTest::gtest)

halfpixel_test(core_accuracy_test SOURCES accuracy_test.cc LIBRARIES core_test_support)
halfpixel_test(core_api_test SOURCES allocations.cc api_test.cc LIBRARIES core_test_support)
halfpixel_test(core_fusion_test SOURCES allocations.cc fusion_test.cc LIBRARIES core_test_support)
halfpixel_test(core_kernels_test SOURCES kernels_test.cc LIBRARIES core_test_support halfpixel_kernels)
add_subdirectory(cuda)
