# What `cmake --install` lays out; docs/install.md describes it. The folders are fixed, since the
# programs look for the OpenCV module in ../lib.
include(CMakePackageConfigHelpers)

set(config_folder lib/cmake/halfpixel)

# Installs one of our static libraries and those of ours that it links, unless that has been done.
function(install_library target export_set)
  get_target_property(is_installed ${target} HALFPIXEL_INSTALLED)
  if(is_installed)
    return()
  endif()
  string(REPLACE halfpixel_ internal_ name ${target})
  set_target_properties(${target} PROPERTIES HALFPIXEL_INSTALLED ON EXPORT_NAME ${name})
  foreach(property INTERFACE_INCLUDE_DIRECTORIES INTERFACE_SYSTEM_INCLUDE_DIRECTORIES)
    get_target_property(folders ${target} ${property})
    if(folders)
      set_property(TARGET ${target} PROPERTY ${property} "$<BUILD_INTERFACE:${folders}>")
    endif()
  endforeach()
  install(TARGETS ${target} EXPORT ${export_set}
    ARCHIVE DESTINATION lib/halfpixel COMPONENT development
    INCLUDES DESTINATION include)

  get_target_property(libraries ${target} LINK_LIBRARIES)
  list(FILTER libraries INCLUDE REGEX ^halfpixel_)
  foreach(library IN LISTS libraries)
    install_library(${library} ${export_set})
  endforeach()
endfunction()

# Offers `target` as halfpixel::<name>, in the find_package component of that name.
function(install_public_library target name headers)
  install_library(${target} ${name})
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  target_compile_features(${target} INTERFACE $<INSTALL_INTERFACE:cxx_std_20>)
  install(DIRECTORY ${headers} DESTINATION include COMPONENT development
    FILES_MATCHING PATTERN *.h)
  install(EXPORT ${name} NAMESPACE halfpixel:: DESTINATION ${config_folder} COMPONENT development)
endfunction()

install_public_library(halfpixel_core engine core/include/halfpixel)
set(installed_components engine)

if(HALFPIXEL_WITH_CUDA)
  # A project that has no CUDA toolkit links this copy of the runtime. One that has uses its own.
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  file(REAL_PATH ${cudart} cudart)
  install(FILES ${cudart} DESTINATION lib/halfpixel COMPONENT development)
  set_property(TARGET halfpixel_cuda_kernels PROPERTY INTERFACE_LINK_LIBRARIES
    halfpixel_base
    $<BUILD_INTERFACE:CUDA::cudart_static>
    $<INSTALL_INTERFACE:halfpixel::internal_cudart>)
endif()

if(HALFPIXEL_PIPELINE)
  # The messages belong to both the pipeline and the client, and neither should bring the other.
  install_library(halfpixel_proto messages)
  install(EXPORT messages NAMESPACE halfpixel:: DESTINATION ${config_folder} COMPONENT development)
  install_public_library(halfpixel_pipeline pipeline ${PROJECT_BINARY_DIR}/generated/halfpixel)
  list(APPEND installed_components pipeline)
endif()

if(HALFPIXEL_SERVICE)
  install(TARGETS halfpixel halfpixel-server DESTINATION bin COMPONENT runtime)
  if(TARGET halfpixel_opencv)
    install(TARGETS halfpixel_opencv DESTINATION lib COMPONENT runtime)
  endif()
  install(TARGETS halfpixel-load DESTINATION bin COMPONENT load)

  install_public_library(halfpixel_client client client/cpp/include/halfpixel)
  list(APPEND installed_components client)
  install(DIRECTORY proto/ DESTINATION share/halfpixel/proto COMPONENT development
    FILES_MATCHING PATTERN *.proto PATTERN grpc EXCLUDE)
endif()

install(FILES README.md CHANGELOG.md DESTINATION share/doc/halfpixel COMPONENT manual)
install(DIRECTORY docs DESTINATION share/doc/halfpixel COMPONENT manual)

configure_package_config_file(cmake/halfpixel-config.cmake.in halfpixel-config.cmake
  INSTALL_DESTINATION ${config_folder} NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
write_basic_package_version_file(halfpixel-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES
  ${PROJECT_BINARY_DIR}/halfpixel-config.cmake ${PROJECT_BINARY_DIR}/halfpixel-config-version.cmake
  DESTINATION ${config_folder} COMPONENT development)
