halfpixel_test(client_test SOURCES client_test.cc LIBRARIES halfpixel_client halfpixel_server_lib)
target_compile_definitions(client_test PRIVATE HALFPIXEL_SERVER="$<TARGET_FILE:halfpixel-server>")
add_dependencies(client_test halfpixel-server)

# Admission, jobs, calls and the buffer pool, compiled again with ThreadSanitizer. The code that
# they call is not, which works as long as it synchronises through mutexes.
if(NOT HALFPIXEL_SANITIZE)
  add_executable(server_logic_test
    admission/call_limit_test.cc admission/memory_budget_test.cc admission/scheduler_test.cc
    job/strand_test.cc rpc/call_test.cc ${PROJECT_SOURCE_DIR}/core/pipeline/buffer_pool.cc
    ../core/pipeline/buffer_pool_test.cc)
  foreach(library halfpixel_admission halfpixel_job halfpixel_calls)
    get_target_property(folder ${library} SOURCE_DIR)
    get_target_property(sources ${library} SOURCES)
    list(TRANSFORM sources PREPEND ${folder}/)
    target_sources(server_logic_test PRIVATE ${sources})
  endforeach()
  target_compile_options(server_logic_test PRIVATE -fsanitize=thread -O1 -g1)
  target_link_options(server_logic_test PRIVATE -fsanitize=thread)
  target_link_libraries(server_logic_test
    PRIVATE halfpixel_assembler halfpixel_pipeline halfpixel_wire GTest::gtest_main)
  set_target_properties(server_logic_test PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

  # GCC's ThreadSanitizer cannot start under the address randomisation of some kernels.
  execute_process(COMMAND setarch -R true RESULT_VARIABLE cannot_fix_addresses ERROR_QUIET)
  if(NOT cannot_fix_addresses)
    set(fixed_addresses setarch -R)
  endif()
  add_test(NAME server_logic_test
    COMMAND ${fixed_addresses} $<TARGET_FILE:server_logic_test> --gtest_brief=1)
endif()
