#include "tests/support/arrays.h"
#include "tests/support/backends.h"

namespace flashgat::test {
namespace {

FLASHGAT_BACKEND_SUITE(BlasTest);

template <class T>
std::size_t index_of(const MatrixView<T>& view, std::size_t matrix, std::size_t row, std::size_t column) {
  return matrix * view.batch_stride +
         (view.transposed ? column * view.row_stride + row : row * view.row_stride + column);
}

/// The matrices of a batch lie side by side, as a layer's heads do.
void expect_right_product(Backend& backend, Blas& blas, DenseProduct args) {
  Random random = seeded(args.rows);
  const auto lay_out = [&](auto& view, int rows, int columns) {
    view.batch_stride = view.transposed ? rows : columns;
    view.row_stride = args.batch * view.batch_stride;
    return random_values(random, static_cast<std::size_t>(args.batch) * rows * columns);
  };
  const Values left = lay_out(args.left, args.rows, args.depth);
  const Values right = lay_out(args.right, args.depth, args.columns);
  Values expected(lay_out(args.product, args.rows, args.columns).size());
  for (int matrix = 0; matrix < args.batch; ++matrix) {
    for (int at = 0; at < args.rows * args.columns; ++at) {
      const int row = at / args.columns;
      const int column = at % args.columns;
      for (int k = 0; k < args.depth; ++k) {
        expected[index_of(args.product, matrix, row, column)] +=
            left[index_of(args.left, matrix, row, k)] * right[index_of(args.right, matrix, k, column)];
      }
    }
  }

  const std::array buffers{upload_padded(backend, left, {1, 1}), upload_padded(backend, right, {1, 1}),
                           poisoned(backend, expected.size())};
  args.left.data = buffers[0].data();
  args.right.data = buffers[1].data();
  args.product.data = buffers[2].data();
  blas.multiply(args);
  EXPECT_TRUE(close(unpadded(backend.download(buffers[2]), {1, 1}), expected))
      << args.rows << "x" << args.columns << "x" << args.depth;
}

TEST_P(BlasTest, MultipliesTheShapesOfBothPasses) {
  for (const int batch : {1, 3}) {
    expect_right_product(backend(), blas(), {1, 4, 4, batch});
    expect_right_product(backend(), blas(), {1100, 24, 72, batch});
    expect_right_product(backend(), blas(),
                         {.rows = 700, .columns = 72, .depth = 8, .batch = batch, .right = {.transposed = true}});
    expect_right_product(backend(), blas(),
                         {.rows = 300, .columns = 12, .depth = 1500, .batch = batch, .left = {.transposed = true}});
  }
}

}  // namespace
}  // namespace flashgat::test
