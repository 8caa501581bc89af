find_package(GTest REQUIRED)
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

add_executable(flashgat_tests
  graph/subgraph_test.cpp
  kernels/attention_test.cpp
  kernels/blas_test.cpp
  kernels/classification_test.cpp
  kernels/dropout_test.cpp
  kernels/large_test.cpp
  kernels/plan_test.cpp
  kernels/reference_test.cpp
  kernels/training_test.cpp
  model/golden_test.cpp
  model/model_file_test.cpp
  model/network_test.cpp
  support/arrays.cpp
  support/attention_run.cpp
  support/backends.cpp
  support/graphs.cpp
  train/trainer_test.cpp)
target_link_libraries(flashgat_tests PRIVATE flashgat_io flashgat_reference flashgat_simd GTest::gmock GTest::gtest_main)
target_compile_options(flashgat_tests PRIVATE -O1)
target_precompile_headers(flashgat_tests PRIVATE <gmock/gmock.h>)
if(FLASHGAT_WITH_CUDA)
  target_sources(flashgat_tests PRIVATE bench/unfused_test.cpp)
  target_link_libraries(flashgat_tests PRIVATE flashgat_baselines)
endif()

# flashgat_test(NAME [NEEDS requirement...] {FILTER gtest_filter | PYTHON module [DEVICE device]})
function(flashgat_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "FILTER;PYTHON;DEVICE" "NEEDS")
  if(test_FILTER)
    set(command $<TARGET_FILE:flashgat_tests> --gtest_filter=${test_FILTER})
  else()
    set(command ${Python3_EXECUTABLE} -B -m unittest -v ${test_PYTHON})
  endif()
  if(NOT FLASHGAT_WITH_CUDA AND test_NEEDS MATCHES "cuda|simulator")
    set(command sh -c "echo SKIPPED: this build has no CUDA back end && exit 125")
    set(test_NEEDS)
  endif()
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/needs ${test_NEEDS} -- ${command}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(${name} PROPERTIES
    SKIP_RETURN_CODE 125 TIMEOUT 1800 ENVIRONMENT "FLASHGAT=$<TARGET_FILE:flashgat>;FLASHGAT_TEST_DEVICE=${test_DEVICE}")
endfunction()

flashgat_test(library_cpu FILTER "-*/cuda:Golden*:Large*")
flashgat_test(library_cuda NEEDS cuda FILTER "*/cuda-Golden*:Large*")
flashgat_test(golden_logits_cpu NEEDS shared FILTER "Golden*/cpu*")
flashgat_test(golden_logits_cuda NEEDS shared cuda FILTER "Golden*/cuda")
flashgat_test(command PYTHON test_command)
flashgat_test(data_files PYTHON test_data_files)
flashgat_test(download NEEDS shared PYTHON test_download)
flashgat_test(real_data_cpu NEEDS shared PYTHON test_real_data DEVICE cpu)
flashgat_test(real_data_cuda NEEDS shared cuda PYTHON test_real_data DEVICE cuda)
flashgat_test(bench_cpu PYTHON test_bench DEVICE cpu)
flashgat_test(bench_cuda NEEDS cuda PYTHON test_bench DEVICE cuda)
flashgat_test(simulated_training NEEDS shared simulator PYTHON test_simulated)
flashgat_test(kernel_counts NEEDS simulator PYTHON test_kernel_counts)
