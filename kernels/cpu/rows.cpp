// The operations on whole tables of rows.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/rows.cpp"
#include <hwy/foreach_target.h>

#include <cstring>

#include "kernels/cpu/blocks.h"
#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {
namespace {

/// Converts `count` elements, where `from` and `to` have room for whole vectors.
void convert(Precision from_precision, const void* from, Precision to_precision, void* to, int count) {
  const Octet d;
  with_stored(from_precision, from, [&](const auto* source) FLASHGAT_INLINE_LAMBDA {
    with_stored(to_precision, to, [&](auto* target) FLASHGAT_INLINE_LAMBDA {
      for (int at = 0; at < count; at += kLanesOf<Octet>) store_rounded(d, load_stored(d, source + at), target + at);
    });
  });
}

/// Moves a row's heads apart or together, filling up with zeros.
void respace(HeadShape shape, int bytes, const char* from, int from_stride, char* to, int to_stride) {
  const bool one_run = from_stride == shape.channels && to_stride == shape.channels;
  const std::size_t run = static_cast<std::size_t>(bytes) * (one_run ? shape.unpadded_width() : shape.channels);
  if (to_stride != shape.channels) std::memset(to, 0, static_cast<std::size_t>(bytes) * shape.heads * to_stride);
  for (int head = 0; head < (one_run ? 1 : shape.heads); ++head)
    std::memcpy(row_of(to, head, to_stride * bytes), row_of(from, head, from_stride * bytes), run);
}

/// Sums `term(x)` over the elements of a row that are not padding.
template <class D, class Term>
HWY_INLINE float sum_row(D d, HeadShape shape, const float* row, const Term& term) {
  auto sum = hn::Zero(d);
  for_each_vector(d, shape, [&](int head, int at) FLASHGAT_INLINE_LAMBDA {
    const int real = std::max(shape.channels - (at - head * shape.stride()), 0);
    sum = hn::Add(sum, hn::IfThenElseZero(hn::FirstN(d, std::min(real, kLanesOf<D>)), term(hn::Load(d, row + at))));
  });
  return hn::GetLane(hn::SumOfLanes(d, sum));
}

template <class D>
RowMoments moments_of(D d, HeadShape shape, const float* row) {
  const auto count = static_cast<float>(shape.unpadded_width());
  const float mean = sum_row(d, shape, row, [](auto x) FLASHGAT_INLINE_LAMBDA { return x; }) / count;
  return {mean, sum_row(d, shape, row, [&](auto x) FLASHGAT_INLINE_LAMBDA {
                  const auto deviation = hn::Sub(x, hn::Set(d, mean));
                  return hn::Mul(deviation, deviation);
                }) / count};
}

template <class D>
void transform_block(D d, const RowTransform& args, int begin, int end) {
  const int width = args.shape.width();
  for (int row = begin; row < end; ++row) {
    const float* input = row_of(args.input, row, width);
    RowScaling scaling;
    if (args.normalisation == Normalisation::kUnitRow) {
      scaling = RowTransform::unit_scaling(
          sum_row(d, args.shape, input, [](auto x) FLASHGAT_INLINE_LAMBDA { return hn::Abs(x); }));
    } else if (args.normalisation != Normalisation::kNone) {
      scaling = args.scaling(args.normalisation == Normalisation::kRow ? moments_of(d, args.shape, input)
                                                                       : args.moments[args.num_rows]);
    }
    for (int at = 0; at < width; at += kLanesOf<D>) {
      auto x = hn::Mul(hn::Sub(hn::Load(d, input + at), hn::Set(d, scaling.mean)), hn::Set(d, scaling.factor));
      if (args.scale != nullptr) x = hn::Mul(x, hn::Load(d, args.scale + at));
      if (args.shift != nullptr) x = hn::Add(x, hn::Load(d, args.shift + at));
      hn::Store(activate(d, args.activation, x), d, row_of(args.output + at, row, width));
    }
  }
}

}  // namespace

void copy_block(const RowCopy& args, int begin, int end) {
  const HeadShape shape = args.shape;
  const int from_bytes = bytes_of(args.from.precision);
  const int to_bytes = bytes_of(args.to.precision);
  const int width = shape.heads * args.to.head_stride;
  Scratch scratch;
  auto* spaced = scratch.zeros<char>(round_up(width, 8) * sizeof(float));
  auto* converted = scratch.take<char>(round_up(width, 8) * sizeof(float));
  for (std::int64_t row = begin; row < end; ++row) {
    const char* from = static_cast<const char*>(args.from.data) + row * args.from.row_stride * from_bytes;
    char* to = static_cast<char*>(args.to.data) + row * args.to.row_stride * to_bytes;
    const bool converts = args.from.precision != args.to.precision;
    respace(shape, from_bytes, from, args.from.head_stride, converts ? spaced : to, args.to.head_stride);
    if (!converts) continue;
    convert(args.from.precision, spaced, args.to.precision, converted, width);
    std::memcpy(to, converted, static_cast<std::size_t>(width) * to_bytes);
  }
}

void transform_table(CpuBackend& backend, const RowTransform& args) {
  const int width = args.shape.width();
  with_channel_vector(args.shape, [&](auto d) HWY_ATTR {
    if (args.normalisation == Normalisation::kTable) {
      for_blocks(backend, *args.live_rows, 4 * width, [&](int begin, int end) HWY_ATTR {
        for (int row = begin; row < end; ++row)
          args.moments[row] = moments_of(d, args.shape, row_of(args.input, row, width));
      });
      PooledMoments pooled;
      for (int row = 0; row < *args.live_rows; ++row) pooled.add(args.moments[row]);
      args.moments[args.num_rows] = pooled.over(*args.live_rows);
    }
    for_blocks(backend, args.num_rows, 8 * width,
               [&](int begin, int end) HWY_ATTR { transform_block(d, args, begin, end); });
  });
}

void add_up_columns(CpuBackend& backend, const ColumnSums& args) {
  const int width = args.shape.width();
  const float* totals =
      sum_rows(backend, args.num_rows, 4 * width, width, [&](int begin, int end, float* sums) HWY_ATTR {
        for (int row = begin; row < end; ++row) add_row(Floats<4>(), sums, row_of(args.rows, row, width), width);
      });
  if (!args.adds) std::fill_n(args.sums, width, 0.0F);
  add_row(Floats<4>(), args.sums, totals, width);
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(copy_block);
HWY_EXPORT(transform_table);
HWY_EXPORT(add_up_columns);

void CpuBackend::copy_rows(const RowCopy& copy) {
  for_blocks(*this, copy.num_rows, 32 + 2 * copy.shape.width(),
             [&](int begin, int end) { HWY_DYNAMIC_DISPATCH(copy_block)(copy, begin, end); });
}

void CpuBackend::transform_rows(const RowTransform& transform) {
  HWY_DYNAMIC_DISPATCH(transform_table)(*this, transform);
}

void CpuBackend::sum_columns(const ColumnSums& sums) { HWY_DYNAMIC_DISPATCH(add_up_columns)(*this, sums); }

}  // namespace flashgat::cpu
#endif
