#include "kernels/blas.h"

#include <cublas_v2.h>
#include <fmt/core.h>

#include "kernels/common/error.h"
#include "kernels/cuda/backend.h"

namespace flashgat {
namespace {

void check(cublasStatus_t status, const char* action) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw Error(fmt::format("cuBLAS failed to {}: {}", action, cublasGetStatusString(status)));
  }
}

class CudaBlas final : public Blas {
 public:
  explicit CudaBlas(cuda::CudaBackend& backend) : workspace_(backend.zeros<char>(kWorkspaceBytes)) {
    cublasHandle_t handle = nullptr;
    check(cublasCreate(&handle), "start");
    handle_.reset(handle);
    // In this order: setting the stream resets the workspace. The default math mode does not use TF32.
    check(cublasSetStream(handle, backend.stream()), "take the stream");
    check(cublasSetWorkspace(handle, workspace_.data(), workspace_.size()), "take its workspace");
  }

  void multiply(const DenseProduct& args) override {
    // cuBLAS is column-major, so it is asked for the transposed product: right' * left'.
    const auto operation = [](const MatrixView<const float>& view) {
      return view.transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    };
    const float one = 1;
    const float zero = 0;
    check(cublasSgemmStridedBatched(handle_.get(), operation(args.right), operation(args.left), args.columns, args.rows,
                                    args.depth, &one, args.right.data, args.right.row_stride, args.right.batch_stride,
                                    args.left.data, args.left.row_stride, args.left.batch_stride, &zero,
                                    args.product.data, args.product.row_stride, args.product.batch_stride, args.batch),
          "multiply");
  }

 private:
  /// With a workspace of its own, cuBLAS adds no allocations to a captured graph and repeats its results on any
  /// stream. This is the size that its manual recommends for Hopper.
  static constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

  Buffer<char> workspace_;
  std::unique_ptr<cublasContext, decltype(&cublasDestroy)> handle_{nullptr, cublasDestroy};
};

}  // namespace

std::unique_ptr<Blas> make_cuda_blas(Backend& backend) {
  return std::make_unique<CudaBlas>(dynamic_cast<cuda::CudaBackend&>(backend));
}

}  // namespace flashgat
