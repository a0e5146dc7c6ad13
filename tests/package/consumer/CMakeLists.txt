# A project of a user's, which knows halfpixel only as an installed package.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

option(WITH_CLIENT "Use the client and the pipeline as well as the engine" ON)

if(WITH_CLIENT)
  find_package(halfpixel 0.1 REQUIRED)
  add_executable(with_client with_client.cc)
  target_link_libraries(with_client PRIVATE halfpixel::client)
  add_executable(with_pipeline with_pipeline.cc)
  target_link_libraries(with_pipeline PRIVATE halfpixel::pipeline)
else()
  find_package(halfpixel 0.1 REQUIRED COMPONENTS engine)
endif()

add_executable(with_engine with_engine.cc)
target_link_libraries(with_engine PRIVATE halfpixel::engine)
