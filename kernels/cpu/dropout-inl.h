#if defined(FLASHGAT_CPU_DROPOUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHGAT_CPU_DROPOUT_INL_H
#undef FLASHGAT_CPU_DROPOUT_INL_H
#else
#define FLASHGAT_CPU_DROPOUT_INL_H
#endif

#include "kernels/cpu/draws.h"
#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// Writes the copies of a row, each under its own mask. `kept` holds the row's bytes from a DrawWindow. A single
/// copy may be the row itself.
template <class D, class Stored>
HWY_INLINE void store_dropped(D d, const RowDropout& dropout, const std::uint8_t* kept, const float* row, int width,
                              Stored* copies) {
  const auto scale = hn::Set(d, dropout.draws.scale);
  for (int mask = 0; mask < dropout.masks; ++mask, kept += calls_for(width), copies += width) {
    for (int at = 0; at < width; at += kLanesOf<D>) {
      store_rounded(d, hn::Mul(hn::Mul(scale, hn::Load(d, keep_factors(kept, at))), hn::Load(d, row + at)),
                    copies + at);
    }
  }
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
