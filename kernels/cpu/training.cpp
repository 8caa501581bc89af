#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/training.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// Updates the parameters of cache lines [begin, end).
void adam_lines(const AdamStep& args, std::int64_t begin, std::int64_t end) {
  const AdamStep step = args;
  const Floats<16> d;
  const auto constant = [&](double value) HWY_ATTR { return hn::Set(d, static_cast<float>(value)); };
  const auto step_size = constant(step.step_size());
  const auto root_correction = constant(step.root_correction());
  for (std::int64_t at = 16 * begin; at < 16 * end; at += kLanesOf<Floats<16>>) {
    const auto parameter = hn::Load(d, step.parameters + at);
    const auto gradient = hn::MulAdd(constant(step.weight_decay), parameter, hn::Load(d, step.gradients + at));
    const auto first = hn::MulAdd(constant(1 - kAdamBeta1), gradient,
                                  hn::Mul(constant(kAdamBeta1), hn::Load(d, step.first_moments + at)));
    const auto second = hn::MulAdd(constant(1 - kAdamBeta2), hn::Mul(gradient, gradient),
                                   hn::Mul(constant(kAdamBeta2), hn::Load(d, step.second_moments + at)));
    const auto root = hn::MulAdd(hn::Sqrt(second), root_correction, constant(kAdamEpsilon));
    hn::Store(first, d, step.first_moments + at);
    hn::Store(second, d, step.second_moments + at);
    hn::Store(hn::NegMulAdd(step_size, hn::Div(first, root), parameter), d, step.parameters + at);
  }
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(adam_lines);

void CpuBackend::adam(const AdamStep& step) {
  if (step.state->phase != Phase::kRunning) return;
  for_blocks(*this, step.count / 16, 256,
             [&](std::int64_t begin, std::int64_t end) { HWY_DYNAMIC_DISPATCH(adam_lines)(step, begin, end); });
}

void CpuBackend::end_epoch(const EpochEnd& end) {
  TrainingState& state = *end.state;
  if (state.phase != Phase::kRunning) return;
  const bool keep = state.advance(end.stopping);
  end.history[(state.epochs - 1) % EpochEnd::kHistory] = state.current;
  if (!keep) return;
  for_blocks(*this, end.count, 4, [&](std::int64_t first, std::int64_t last) {
    std::copy(end.parameters + first, end.parameters + last, end.kept_parameters + first);
  });
}

}  // namespace flashgat::cpu
#endif
