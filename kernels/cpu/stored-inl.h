// Vectors in tables of any Precision.
#if defined(FLASHGAT_CPU_STORED_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FLASHGAT_CPU_STORED_INL_H
#undef FLASHGAT_CPU_STORED_INL_H
#else
#define FLASHGAT_CPU_STORED_INL_H
#endif

#include <hwy/highway.h>

#include <limits>
#include <type_traits>

#include "kernels/common/precision.h"

#define FLASHGAT_INLINE_LAMBDA HWY_ATTR __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `function` with the table as a pointer to its elements.
template <class Void, class Function>
HWY_INLINE void with_stored(Precision precision, Void* table, const Function& function) {
  const auto call = [&]<class Stored>(Stored* /*type*/) FLASHGAT_INLINE_LAMBDA {
    function(static_cast<std::conditional_t<std::is_const_v<Void>, const Stored, Stored>*>(table));
  };
  if (precision == Precision::kFloat32) {
    call(static_cast<float*>(nullptr));
  } else if (precision == Precision::kBfloat16) {
    call(static_cast<hwy::bfloat16_t*>(nullptr));
  } else {
    call(static_cast<hwy::float16_t*>(nullptr));
  }
}

template <class D, class Stored>
HWY_INLINE hn::Vec<D> load_stored(D d, const Stored* address) {
  if constexpr (std::is_same_v<Stored, float>) {
    return hn::LoadU(d, address);
  } else {
    return hn::PromoteTo(d, hn::LoadU(hn::Rebind<Stored, D>(), address));
  }
}

/// Rounds to nearest, ties to even, dropping the low kBits of the significand.
template <int kBits, class D>
HWY_INLINE hn::Vec<D> round_significand(D d, hn::Vec<D> value) {
  const hn::RebindToUnsigned<D> words;
  const auto bits = hn::BitCast(words, value);
  const auto is_odd = hn::And(hn::ShiftRight<kBits>(bits), hn::Set(words, 1));
  const auto raised = hn::Add(hn::Add(bits, is_odd), hn::Set(words, (1U << (kBits - 1)) - 1));
  // A NaN with a full significand would carry into the sign and become zero.
  const auto rounded = hn::BitCast(d, hn::And(raised, hn::Set(words, ~0U << kBits)));
  return hn::IfThenElse(hn::Eq(value, value), rounded, hn::Set(d, std::numeric_limits<float>::quiet_NaN()));
}

template <class D, class Stored>
HWY_INLINE void store_rounded(D d, hn::Vec<D> value, Stored* address) {
  if constexpr (std::is_same_v<Stored, float>) {
    hn::StoreU(value, d, address);
  } else {
    // Highway's narrowing truncates in some versions and on some instruction sets.
    constexpr int kDroppedBits = std::is_same_v<Stored, hwy::float16_t> ? 13 : 16;
    const hn::Rebind<Stored, D> narrow;
    hn::StoreU(hn::DemoteTo(narrow, round_significand<kDroppedBits>(d, value)), narrow, address);
  }
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
