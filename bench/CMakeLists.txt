if(FLASHGAT_WITH_CUDA)
  add_library(flashgat_baselines STATIC baselines/unfused.cu)
  target_link_libraries(flashgat_baselines PUBLIC flashgat_blas PRIVATE CUDA::cusparse)
endif()
