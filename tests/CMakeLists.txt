find_package(GTest CONFIG REQUIRED)

# halfpixel_test(NAME SOURCES ... LIBRARIES ...) adds one GoogleTest program.
function(halfpixel_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gtest_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

add_subdirectory(core)
if(HALFPIXEL_SERVICE)
  add_subdirectory(server)
  add_subdirectory(core/codec)
  add_subdirectory(core/pipeline)
  add_subdirectory(client)
  add_subdirectory(fuzz)
endif()
