#pragma once

#include <memory>

#include "kernels/backend.h"

namespace flashgat {

/// One of a batch of row-major matrices.
template <class T>
struct MatrixView {
  T* data = nullptr;
  int row_stride = 0;
  int batch_stride = 0;
  bool transposed = false;

  MatrixView<const T> as_input() const { return {data, row_stride, batch_stride, transposed}; }
  MatrixView<const T> transpose() const { return {data, row_stride, batch_stride, !transposed}; }
};

/// product[rows, columns] = left[rows, depth] * right[depth, columns], for each matrix of the batch. The product is not
/// transposed, and is left alone if any extent is zero.
struct DenseProduct {
  int rows = 0;
  int columns = 0;
  int depth = 0;
  int batch = 1;
  MatrixView<const float> left;
  MatrixView<const float> right;
  MatrixView<float> product;
  bool adds = false;  ///< Whether to add to what the product holds.

  bool is_empty() const { return rows == 0 || columns == 0 || depth == 0; }
};

/// Dense products, in order with a back end's other operations. Kept apart from Backend so that a program that only
/// attends loads neither OpenBLAS nor cuBLAS.
class Blas {
 public:
  Blas() = default;
  Blas(const Blas&) = delete;
  Blas& operator=(const Blas&) = delete;
  virtual ~Blas() = default;

  virtual void multiply(const DenseProduct& product) = 0;
};

/// With a workspace of its own, cuBLAS adds no allocations to a captured graph and repeats its results on any stream.
/// This is the size that its manual recommends for Hopper.
inline constexpr std::size_t kCublasWorkspaceBytes = std::size_t{32} << 20;
inline std::size_t blas_bytes(Device device) { return device == Device::kCuda ? kCublasWorkspaceBytes : 0; }

/// `backend` must outlive the result.
std::unique_ptr<Blas> make_blas(Backend& backend);

std::unique_ptr<Blas> make_cpu_blas(Backend& backend);
std::unique_ptr<Blas> make_cuda_blas(Backend& backend);

}  // namespace flashgat
