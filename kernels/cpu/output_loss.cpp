#include "kernels/cpu/blocks.h"

namespace flashgat::cpu {

void CpuBackend::compare_outputs(const OutputLoss& loss) {
  const int width = loss.shape.width();
  const float* totals =
      sum_rows(*this, loss.num_rows, std::int64_t{128} * width, 2, [&](int begin, int end, float* sums) {
        double block_loss = 0;
        for (int row = begin; row < end; ++row) {
          float row_loss = 0;
          for (int column = 0; column < width; ++column) {
            const std::int64_t at = std::int64_t{row} * width + column;
            const float gradient = loss.add_term(loss.outputs[at], loss.targets[at], column, row_loss, sums[1]);
            if (loss.gradients != nullptr) loss.gradients[at] = gradient;
          }
          block_loss += row_loss;
        }
        sums[0] = static_cast<float>(block_loss);
      });
  loss.finish(totals[0], totals[1]);
}

}  // namespace flashgat::cpu
