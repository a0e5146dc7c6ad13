add_library(host_device STATIC host_device.cc)
target_link_libraries(host_device PUBLIC core_test_support)

halfpixel_test(core_cuda_test SOURCES cases.cc cuda_test.cc LIBRARIES host_device)

if(HALFPIXEL_SERVICE)
  # The real programs, with the host as their GPU.
  add_library(host_gpu OBJECT host_gpu.cc)
  target_link_libraries(host_gpu PUBLIC host_device)
  foreach(program halfpixel halfpixel-server)
    add_executable(${program}-host-gpu)
    target_link_libraries(${program}-host-gpu PRIVATE ${program}-main host_gpu)
    set_target_properties(${program}-host-gpu PROPERTIES
      OUTPUT_NAME ${program} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/host-gpu)
  endforeach()
endif()
