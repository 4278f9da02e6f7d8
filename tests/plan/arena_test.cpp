#include "engine/plan/arena.h"

#include "support/dice.h"
#include "support/harness.h"
#include "support/random_graph.h"

namespace infer::test {
namespace {

constexpr int64_t alignment = 64;

void expect_sound(const std::vector<Block>& blocks, const ArenaLayout& layout) {
  std::vector<int64_t> live;
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const Block& a = blocks[i];
    ASSERT_EQ(layout.offsets[i] % alignment, 0);
    ASSERT_GE(layout.offsets[i], 0);
    ASSERT_LE(layout.offsets[i] + a.bytes, layout.bytes);
    live.resize(std::max<std::size_t>(live.size(), a.last + 1));
    for (int64_t step = a.first; step <= a.last; ++step) live[step] += round_up(a.bytes, alignment);
    for (std::size_t j = 0; j < i; ++j) {
      const Block& b = blocks[j];
      const bool together = std::max(a.first, b.first) <= std::min(a.last, b.last);
      const bool overlap = std::max(layout.offsets[i], layout.offsets[j]) <
                           std::min(layout.offsets[i] + a.bytes, layout.offsets[j] + b.bytes);
      ASSERT_FALSE(together && overlap) << "blocks " << j << " and " << i;
    }
  }
  EXPECT_EQ(layout.peak_live_bytes, live.empty() ? 0 : std::ranges::max(live));
  EXPECT_LE(layout.bytes, layout.peak_live_bytes + layout.peak_live_bytes / 10);
}

TEST(Arena, AChainNeedsOnlyItsWidestPair) {
  const std::vector<Block> chain{{640, 0, 1}, {128, 1, 2}, {64, 2, 3}, {640, 3, 4}};
  EXPECT_EQ(lay_out(chain, alignment).bytes, 768);
}

TEST(Arena, RandomLifetimesNeverOverlapAndStayNearThePeak) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Dice dice(seed);
    std::vector<Block> blocks;
    for (int64_t step = dice.between(0, 60); step > 0; --step) {
      blocks.push_back({dice.between(0, 1 << dice.between(6, 16)), step,
                        step + (dice.one_in(4) ? dice.between(0, 12) : 1)});
    }
    expect_sound(blocks, lay_out(blocks, alignment));
  }
}

TEST(Arena, ThousandsAliveAtOnceStillReuseTheirMemory) {
  Dice dice(1);
  std::vector<Block> blocks;
  blocks.reserve(3000);
  for (int64_t step = 0; step < 3000; ++step) {
    blocks.push_back({alignment * dice.between(0, 4), step, step + dice.between(900, 1100)});
  }
  expect_sound(blocks, lay_out(blocks, alignment));
}

// Lifetimes are worked out afresh from what each task touches, so the scheduler is tested too.
TEST(Arena, NoTwoLiveTensorsOfARandomGraphOverlap) {
  const std::vector<NamedBackend> backends = all_backends();
  for (unsigned seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    const Network network = import_model(random_graph(seed));
    const Schedule schedule =
        optimized_schedule(network, *backends[0].backend, random_inputs(network));
    std::vector<Block> touched(schedule.blocks.size(), {0, std::ssize(schedule.tasks), 0});
    for (int64_t step = 0; step < std::ssize(schedule.tasks); ++step) {
      std::vector<Operand> operands = schedule.tasks[step].inputs;
      std::ranges::copy(schedule.tasks[step].outputs, std::back_inserter(operands));
      for (const Operand& operand : operands) {
        if (operand.space != Operand::Space::arena) continue;
        Block& block = touched[operand.index];
        block = {schedule.blocks[operand.index].bytes, std::min(block.first, step), step};
        ASSERT_LE(operand.offset + operand.type.bytes(), block.bytes);
      }
    }
    expect_sound(touched, lay_out(schedule.blocks, alignment));
  }
}

TEST(Arena, RandomGraphsComputeWhatTheReferenceDoes) {
  const std::vector<NamedBackend> backends = all_backends();
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    expect_matches_reference(random_graph(seed), backends, tolerance_for(1000));
  }
}

}  // namespace
}  // namespace infer::test
