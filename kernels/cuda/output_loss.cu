#include "kernels/cuda/sum_rows.cuh"

namespace flashgat::cuda {
namespace {

__global__ void __launch_bounds__(kBlock)
    output_loss_kernel(const __grid_constant__ OutputLoss args, const __grid_constant__ Tiling tiling,
                       GridSum<1> grid_sum) {
  float4 sums[1] = {};  // x is the loss and y counts right answers.
  for_each_row(tiling, args.num_rows, [&](int row, bool exists) {
    for (int first = 4 * tiling.lane(); exists && first < tiling.stride; first += 4 * tiling.group) {
      const std::int64_t at = std::int64_t{row} * tiling.width + first;
      int column = first;
      const float4 gradient = map(
          load_constant(args.outputs + at), load_constant(args.targets + at),
          [&](float output, float target) { return args.add_term(output, target, column++, sums[0].x, sums[0].y); });
      if (args.gradients != nullptr) store(args.gradients + at, gradient);
    }
  });
  sums[0] = sum_lanes(sums[0], 1, tiling.group);
  if (grid_sum.total(sums, 0) && tiling.lane() == 0) args.finish(sums[0].x, sums[0].y);
}

}  // namespace

void CudaBackend::compare_outputs(const OutputLoss& loss) {
  const Tiling tiling(loss.shape);
  const GridSum<1> grid_sum(*this, tiling, loss.num_rows);
  launch(*this, output_loss_kernel, grid_sum.grid(), loss, tiling, grid_sum);
}

}  // namespace flashgat::cuda
