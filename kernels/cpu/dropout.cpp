#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dropout.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "kernels/cpu/dropout-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// The compiler vectorises Philox across the calls of a batch.
HWY_FLATTEN void draw_batch(Dropout dropout, const int* HWY_RESTRICT ids, const int* HWY_RESTRICT calls, int count,
                            std::uint8_t* HWY_RESTRICT kept) {
  const RandomClock now = *dropout.clock;
  std::uint32_t bits[kDrawBatch];
  const int padded = round_up(count, 16);
  for (int i = 0; i < padded; ++i) bits[i] = dropout.keep_bits(now, ids[i], calls[i]);
  for (int i = 0; i < count; ++i) kept[i] = static_cast<std::uint8_t>(bits[i]);
}

void draw_range(const Dropout& dropout, const int* ids, int begin, int end, int calls_per_id, std::uint8_t* kept) {
  int batch_ids[kDrawBatch] = {};
  int batch_calls[kDrawBatch] = {};
  int call = 0;
  for (int position = begin; position < end;) {
    int count = 0;
    if (calls_per_id == 1) {
      count = std::min(kDrawBatch, end - position);
      for (int i = 0; i < count; ++i) batch_ids[i] = id_at(ids, position + i);
      position += count;
    }
    while (position < end && count < kDrawBatch) {
      const int run = std::min(calls_per_id - call, kDrawBatch - count);
      std::fill_n(batch_ids + count, run, id_at(ids, position));
      std::iota(batch_calls + count, batch_calls + count + run, call);
      count += run;
      call = call + run < calls_per_id ? call + run : 0;
      if (call == 0) ++position;
    }
    draw_batch(dropout, batch_ids, batch_calls, count, kept);
    kept += count;
  }
}

void drop_rows(CpuBackend& backend, const InputDropout& args) {
  const int width = args.shape.width();
  const int copies_width = args.dropout.masks * width;
  for_blocks(backend, args.num_rows, std::int64_t{4} * copies_width, [&](int begin, int end) HWY_ATTR {
    Scratch scratch;
    DrawWindow draws(args.dropout, width, end, scratch);
    with_channel_vector(args.shape, [&](auto d) HWY_ATTR {
      for (int row = begin; row < end; ++row) {
        store_dropped(d, args.dropout, draws.at(row), row_of(args.input, row, width), width,
                      row_of(args.output, row, copies_width));
      }
    });
  });
}

}  // namespace flashgat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace flashgat::cpu {

HWY_EXPORT(draw_range);
HWY_EXPORT(drop_rows);

void draw_bytes(const Dropout& dropout, const int* ids, int begin, int end, int calls_per_id, std::uint8_t* kept) {
  HWY_DYNAMIC_DISPATCH(draw_range)(dropout, ids, begin, end, calls_per_id, kept);
}

void CpuBackend::draw_mask(const MaskDraw& draw) {
  for_blocks(*this, draw.num_ids, std::int64_t{64} * draw.calls_per_id, [&](int begin, int end) {
    draw_bytes(draw.dropout, draw.ids, begin, end, draw.calls_per_id, row_of(draw.kept, begin, draw.calls_per_id));
  });
}

void CpuBackend::drop_input(const InputDropout& input) { HWY_DYNAMIC_DISPATCH(drop_rows)(*this, input); }

}  // namespace flashgat::cpu
#endif
