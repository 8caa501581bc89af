# Plans and fused operations. No BLAS.
add_library(flashgat_ops STATIC
  backend.cpp
  cpu/attention_backward.cpp
  cpu/attention_forward.cpp
  cpu/backend.cpp
  cpu/classification.cpp
  cpu/dropout.cpp
  cpu/memory.cpp
  cpu/plan.cpp
  cpu/scoring.cpp
  cpu/sparse_product.cpp
  cpu/threads.cpp
  cpu/training.cpp)
target_link_libraries(flashgat_ops PUBLIC flashgat_options PRIVATE flashgat_simd TBB::tbb)

# The instruction sets that CPU kernels are compiled for. All have fixed-size vectors of at least four floats.
add_library(flashgat_simd INTERFACE)
target_link_libraries(flashgat_simd INTERFACE PkgConfig::HIGHWAY)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(flashgat_simd INTERFACE $<$<COMPILE_LANGUAGE:CXX>:-mssse3>)
  target_compile_definitions(flashgat_simd INTERFACE
    $<$<COMPILE_LANGUAGE:CXX>:HWY_DISABLED_TARGETS=~\(HWY_AVX3|HWY_AVX2|HWY_SSSE3\)>)
else()
  target_compile_definitions(flashgat_simd INTERFACE HWY_COMPILE_ONLY_STATIC)
endif()

add_library(flashgat_blas STATIC blas.cpp cpu/blas.cpp)
target_link_libraries(flashgat_blas PUBLIC flashgat_ops PRIVATE ${CMAKE_DL_LIBS})
# OpenBLAS and cuBLAS are loaded at run time. cuBLAS is found beside the CUDA runtime.
target_include_directories(flashgat_blas SYSTEM PRIVATE ${OPENBLAS_INCLUDE_DIRS})
target_link_directories(flashgat_blas INTERFACE ${OPENBLAS_LIBRARY_DIRS})

if(FLASHGAT_WITH_CUDA)
  target_sources(flashgat_ops PRIVATE
    cuda/attention_backward.cu
    cuda/attention_forward.cu
    cuda/backend.cpp
    cuda/classification.cu
    cuda/dropout.cu
    cuda/plan.cu
    cuda/scoring.cu
    cuda/sparse_product.cu
    cuda/training.cu)
  target_link_libraries(flashgat_ops PUBLIC CUDA::cudart)
  target_sources(flashgat_blas PRIVATE cuda/blas.cpp)
endif()

if(FLASHGAT_TESTS)
  add_library(flashgat_reference STATIC reference/attention.cpp reference/network.cpp)
  target_link_libraries(flashgat_reference PUBLIC flashgat_options)
endif()
