// GridSample, RoiAlign and DeformConv against their plain evaluation, which
// tests/reference/test_sampling.py compares with ONNX Runtime.
#include <gmock/gmock.h>

#include <limits>

#include "cpu/case.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;

int64_t sampled_channels(Dice& dice) { return dice.pick({1, 3, 16, 37, 170}); }

TEST(Sampling, GridSampleInEveryMode) {
  for_each_case(40, [](Case& c) {
    const int64_t batch = c.dice.between(1, 2);
    const Map x =
        c.input({batch, sampled_channels(c.dice), c.dice.between(1, 6), c.dice.between(1, 9)});
    const std::string grid = c.model.weights({batch, c.dice.between(1, 9), 11, 2}, -1.7F, 1.7F);
    c.model.output(
        c.model.node("GridSample", {x.name, grid},
                     {{"mode", c.dice.pick<std::string>({"nearest", "bilinear", "bicubic"})},
                      {"padding_mode", c.dice.pick<std::string>({"zeros", "border", "reflection"})},
                      {"align_corners", c.dice.between(0, 1)}}));
    EXPECT_THAT(c.check(tolerance_for(16)), Each(Contains("sample")));
  });
}

TEST(Sampling, RoiAlignOnBoxesOfAnyKind) {
  for_each_case(40, [](Case& c) {
    const Map x =
        c.input({2, sampled_channels(c.dice), c.dice.between(1, 9), c.dice.between(1, 12)});
    c.model.output(c.model.node(
        "RoiAlign", {x.name, c.model.weights({5, 4}, -6, 24), c.model.integers({1, 0, 0, 1, 1})},
        {{"mode", c.dice.pick<std::string>({"avg", "max"})},
         {"coordinate_transformation_mode",
          c.dice.pick<std::string>({"half_pixel", "output_half_pixel"})},
         {"output_height", c.dice.between(1, 3)},
         {"output_width", c.dice.between(1, 4)},
         {"sampling_ratio", c.dice.pick({0, 0, 1, 2, 5})},
         {"spatial_scale", 0.5F}}));
    EXPECT_THAT(c.check(tolerance_for(100)), Each(Contains("sample")));
  });
}

// A box of 1e30 pixels asks for as many samples, nearly all of them off the map.
TEST(Sampling, RoiAlignEndsOnAbsurdBoxes) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  const std::vector<float> boxes{-1e30F, -1e30F, 1e30F,     1e30F,    0,   0, 1e9F, 1e9F,
                                 0,      0,      -infinity, infinity, NAN, 0, 1,    1};
  Case c(0);
  c.model.output(c.model.node(
      "RoiAlign", {c.input({1, 2, 4, 4}).name, c.model.constant(make_tensor(boxes, {4, 4})),
                   c.model.integers({0, 0, 0, 0})}));
  const Network network = import_model(c.model);
  EXPECT_THAT(reference_outputs(network, random_inputs(network))[0].values<float>(),
              Each(testing::FloatNear(0, 1e-12F)));
  c.check(1e-6);
}

TEST(Sampling, RoiAlignRefusesABoxInNoImage) {
  for (const int64_t image : {-1, 2}) {
    Case c(0);
    c.model.output(c.model.node("RoiAlign", {c.input({2, 2, 4, 4}).name, c.model.weights({1, 4}),
                                             c.model.integers({image})}));
    const Network network = import_model(c.model);
    const auto backend =
        cpu::make_backend(cpu::supported_kernel_sets()[0], Kernels::automatic, ThreadPool(2));
    EXPECT_THAT([&] { backend_outputs(network, *backend, random_inputs(network)); },
                testing::ThrowsMessage<Error>(testing::HasSubstr("but the batch has 2")));
  }
}

TEST(Sampling, DeformConv) {
  for_each_case(40, [](Case& c) {
    const int64_t batch = c.dice.between(1, 2);
    const int64_t channels = c.dice.pick({2, 6, 36});
    const auto groups = c.dice.pick<int64_t>({1, 1, 2, channels});
    const int64_t outputs = groups * c.dice.between(1, groups > 2 ? 1 : 18);
    const int64_t offset_groups = c.dice.between(1, 2);
    const Shape kernel{c.dice.between(1, 3), c.dice.between(1, 3)};
    const Shape size{c.dice.between(1, 4), c.dice.between(1, 10)};
    const int64_t moves = offset_groups * kernel[0] * kernel[1];
    // It has a stride of 2 down, and a dilation of 2 and one pixel of padding across.
    const Map x = c.input({batch, channels, 2 * (size[0] - 1) + kernel[0],
                           std::max<int64_t>(1, size[1] + 2 * (kernel[1] - 1) - 1)});
    const int64_t pad = size[1] == 1 && kernel[1] == 1 ? 0 : 1;
    const Shape filter{outputs, channels / groups, kernel[0], kernel[1]};
    const std::string weights = c.dice.one_in(5) ? c.model.input(filter) : c.model.weights(filter);
    const std::string offsets = c.model.node(
        "Mul", {c.model.input({batch, 2 * moves, size[0], size[1]}), c.model.scalar(2.5F)});
    const std::string bias = c.dice.one_in(3) ? "" : c.model.weights({outputs});
    const std::string mask =
        c.dice.one_in(3) ? "" : c.model.input({batch, moves, size[0], size[1]});
    c.output(c.activated({c.model.node("DeformConv", {x.name, weights, offsets, bias, mask},
                                       {{"group", groups},
                                        {"offset_group", offset_groups},
                                        {"strides", Shape{2, 1}},
                                        {"dilations", Shape{1, 2}},
                                        {"pads", Shape{0, pad, 0, 0}}}),
                          outputs}));
    EXPECT_THAT(c.check(tolerance_for(9 * channels)), Each(testing::Not(Contains("plain"))));
  });
}

}  // namespace
}  // namespace infer::test
