find_package(benchmark REQUIRED)

add_library(flashgat_baselines STATIC baselines/dense.cpp baselines/dense_steps.cpp)
target_link_libraries(flashgat_baselines PUBLIC flashgat_model flashgat_options PRIVATE flashgat_simd)

add_library(flashgat_bench_cases OBJECT options.cpp)
flashgat_sources(flashgat_bench_cases all
  cases/attention.cpp cases/case.cpp cases/floors.cpp cases/latency.cpp cases/layer.cpp cases/raw_graph.cpp
  cases/sample.cpp cases/training.cpp inputs/export.cpp inputs/graphs.cpp main.cpp)
target_include_directories(flashgat_bench_cases SYSTEM PRIVATE ${CLI11_INCLUDE_DIR})
target_link_libraries(flashgat_bench_cases PUBLIC flashgat_baselines flashgat_io flashgat_reference benchmark::benchmark)
target_compile_options(flashgat_bench_cases PRIVATE -O1)
set_property(SOURCE options.cpp PROPERTY COMPILE_OPTIONS -O0)

add_executable(flashgat_bench)
target_link_libraries(flashgat_bench PRIVATE flashgat_bench_cases)

if(FLASHGAT_WITH_CUDA)
  flashgat_sources(flashgat_baselines cuda baselines/dense_steps.cu baselines/unfused.cu inputs/graph_model.cu)
  target_link_libraries(flashgat_baselines PRIVATE CUDA::cusparse)
  include(Variants.cmake)
endif()
