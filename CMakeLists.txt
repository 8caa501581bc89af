cmake_minimum_required(VERSION 3.22)
project(flashgat VERSION 0.1.0 DESCRIPTION "Graph attention networks on fused CUDA and SIMD kernels" LANGUAGES CXX)

set(FLASHGAT_CUDA AUTO CACHE STRING "Build the CUDA back end: AUTO (if nvcc is found), ON or OFF")
option(FLASHGAT_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Cuda.cmake)
include(cmake/Dependencies.cmake)

# What all of the project's own code is compiled with.
add_library(flashgat_options INTERFACE)
target_include_directories(flashgat_options INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(flashgat_options SYSTEM INTERFACE ${RANDOM123_INCLUDE_DIR})
target_link_libraries(flashgat_options INTERFACE fmt::fmt Threads::Threads)
target_compile_options(flashgat_options INTERFACE
  $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wshadow -Wno-missing-field-initializers>
  # Denormals are flushed on both back ends.
  $<$<COMPILE_LANGUAGE:CUDA>:-ftz=true -lineinfo>)
if(FLASHGAT_WITH_CUDA)
  target_compile_definitions(flashgat_options INTERFACE FLASHGAT_WITH_CUDA)
endif()

add_subdirectory(kernels)
add_subdirectory(host)
if(FLASHGAT_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()
