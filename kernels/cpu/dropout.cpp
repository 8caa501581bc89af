#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dropout.cpp"
#include <hwy/foreach_target.h>

#include <numeric>

#include "kernels/cpu/dropout-inl.h"

HWY_BEFORE_NAMESPACE();
namespace flashgat::cpu::HWY_NAMESPACE {

/// Dropout::keep_bits for a batch, with a Philox call in each 64-bit lane, where a multiplication leaves both halves
/// of its product without shuffles. Only the low half of a lane counts; the high half holds what it may.
void draw_batch(const Dropout& dropout, const int* ids, const int* calls, int count, std::uint8_t* kept) {
  using Wide = hn::ScalableTag<std::uint64_t>;
  using Words = hn::Repartition<std::uint32_t, Wide>;
  using Draws = hn::Repartition<std::int16_t, Wide>;
  constexpr int kLanes = kLanesOf<Wide>;
  constexpr int kChains = 2;  // Independent calls in flight, to hide the latency of the multiplications.
  const Wide d;
  const hn::Rebind<std::uint32_t, Wide> narrow;
  const auto load = [&](const int* from) HWY_ATTR {
    return hn::PromoteTo(d, hn::LoadU(narrow, reinterpret_cast<const std::uint32_t*>(from)));
  };
  const auto times = [&](hn::Vec<Wide> word, std::uint32_t factor)
                         HWY_ATTR { return hn::MulEven(hn::BitCast(Words(), word), hn::Set(Words(), factor)); };
  const RandomClock now = *dropout.clock;
  hn::Vec<Wide> keys[Dropout::kRounds][2];
  for (std::uint32_t round = 0; round < Dropout::kRounds; ++round) {
    keys[round][0] = hn::Set(d, now.seed + round * PHILOX_W32_0);
    keys[round][1] = hn::Set(d, (now.seed >> 32) + round * PHILOX_W32_1);
  }
  // Signed comparisons are the ones that every instruction set has.
  const auto highest_dropped = hn::Set(Draws(), static_cast<std::int16_t>(dropout.threshold - 1 - 0x8000));
  const auto keep_bits = [&](hn::Vec<Wide> low, hn::Vec<Wide> high, std::uint64_t bits) HWY_ATTR {
    const auto pair = hn::OddEven(hn::BitCast(Words(), hn::ShiftLeft<32>(high)), hn::BitCast(Words(), low));
    const auto keeps = hn::Gt(hn::Xor(hn::BitCast(Draws(), pair), hn::Set(Draws(), -0x8000)), highest_dropped);
    return hn::IfThenElseZero(keeps, hn::BitCast(Draws(), hn::Set(d, bits)));
  };

  alignas(64) std::uint64_t bytes[kDrawBatch];
  for (int first = 0; first < count; first += kChains * kLanes) {
    hn::Vec<Wide> words[kChains][4];
    FLASHGAT_UNROLL for (int chain = 0; chain < kChains; ++chain) {
      words[chain][0] = load(ids + first + chain * kLanes);
      words[chain][1] = load(calls + first + chain * kLanes);
      words[chain][2] = hn::Set(d, now.step);
      words[chain][3] = hn::Set(d, dropout.site);
    }
    FLASHGAT_UNROLL for (const auto& key : keys) {
      FLASHGAT_UNROLL for (auto& word : words) {
        const auto low = times(word[0], PHILOX_M4x32_0);
        const auto high = times(word[2], PHILOX_M4x32_1);
        word[0] = hn::Xor(hn::ShiftRight<32>(high), hn::Xor(word[1], key[0]));
        word[2] = hn::Xor(hn::ShiftRight<32>(low), hn::Xor(word[3], key[1]));
        word[1] = high;
        word[3] = low;
      }
    }
    FLASHGAT_UNROLL for (int chain = 0; chain < kChains; ++chain) {
      const auto& word = words[chain];
      const auto bits = hn::Or(keep_bits(word[0], word[1], 0x0008'0004'0002'0001),
                               keep_bits(word[2], word[3], 0x0080'0040'0020'0010));
      hn::Store(hn::SumsOf8(hn::BitCast(hn::Repartition<std::uint8_t, Wide>(), bits)), d,
                bytes + first + chain * kLanes);
    }
  }
  for (int i = 0; i < count; ++i) kept[i] = static_cast<std::uint8_t>(bytes[i]);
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
