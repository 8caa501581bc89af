#include "kernels/blas.h"

namespace flashgat {

std::unique_ptr<Blas> make_blas(Backend& backend) {
#ifdef FLASHGAT_WITH_CUDA
  if (backend.device() == Device::kCuda) return make_cuda_blas(backend);
#endif
  return make_cpu_blas(backend);
}

}  // namespace flashgat
