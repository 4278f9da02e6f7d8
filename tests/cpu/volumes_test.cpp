// Convolutions and pools in three dimensions, against their plain evaluation.
#include <gmock/gmock.h>

#include "cpu/case.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Not;

/// Any window over a small volume. Half of its axes are idle, so that every way to fold it into two
/// dimensions comes up.
struct VolumeWindow {
  VolumeWindow(Dice& dice, bool is_pool) {
    Shape strides;
    Shape dilations;
    Shape pads(6);
    for (std::size_t i = 0; i < 3; ++i) {
      const bool is_idle = dice.one_in(3);
      kernel.push_back(is_idle ? 1 : dice.pick({1, 2, 3, 3, 3, 5}));
      strides.push_back(is_idle ? 1 : dice.pick({1, 1, 2}));
      dilations.push_back(dice.pick({1, 1, 1, 2}));
      const int64_t reach = (kernel[i] - 1) * dilations[i] + 1;
      for (const std::size_t end : {i, 3 + i}) {
        pads[end] =
            is_idle ? 0 : dice.between(0, is_pool || !dice.one_in(4) ? kernel[i] / 2 : reach);
      }
      extent.push_back(std::max<int64_t>(1, reach - pads[i] - pads[3 + i]) +
                       dice.between(0, i == 2 ? 14 : 3));
    }
    attributes = {{"kernel_shape", kernel}, {"strides", strides}, {"dilations", dilations}};
    if (dice.one_in(8)) {
      attributes["auto_pad"] = std::string("SAME_LOWER");
    } else {
      attributes["pads"] = pads;
    }
  }

  [[nodiscard]] Map input(Case& c, int64_t channels) const {
    return c.input({c.dice.between(1, 2), channels, extent[0], extent[1], extent[2]});
  }

  Shape kernel;
  Shape extent;
  Attributes attributes;
};

/// On the tuned and the general kernels, with no step left to the plain evaluation.
void check_volume(Case& c, int64_t terms) {
  static const std::vector<NamedBackend> general{
      {"eigen", cpu::make_backend(cpu::supported_kernel_sets()[0], Kernels::eigen, ThreadPool(1))}};
  EXPECT_THAT(c.check(tolerance_for(terms)), Each(Not(Contains("plain"))));
  expect_matches_reference(c.model, general, tolerance_for(terms));
}

void check_volume_convolution(Case& c, int64_t groups, int64_t inputs, int64_t outputs) {
  const VolumeWindow window(c.dice, false);
  Map x = window.input(c, groups * inputs);
  if (c.dice.one_in(2)) {  // Then the window reads from inside a concatenation.
    x = c.conv(x, x.channels, {1, 1, 1});
    c.model.output(c.model.node("Concat", {c.conv(x, 2, {1, 1, 1}).name, x.name}, {{"axis", 1}}));
  }
  const auto conv = [&] {
    return c.conv(x, groups * outputs, window.kernel, window.attributes, groups);
  };
  Map y = conv();
  if (c.dice.one_in(2)) y = c.sum(y, conv());
  y = c.activated(y);
  c.model.output(c.dice.one_in(2) ? y.name
                                  : c.model.node("Concat", {conv().name, y.name}, {{"axis", 1}}));
  check_volume(c, x.channels + inputs * element_count(window.kernel));
}

TEST(Volumes, DenseAndGroupedConvolutions) {
  for_each_case(50, [](Case& c) {
    const int64_t groups = c.dice.pick({1, 1, 3});
    const int64_t inputs = c.dice.between(1, 6);
    check_volume_convolution(c, groups, inputs, c.dice.between(2, 18));
  });
}

TEST(Volumes, DepthwiseConvolutions) {
  for_each_case(70, [](Case& c) { check_volume_convolution(c, c.dice.between(1, 38), 1, 1); });
}

TEST(Volumes, TakeWinogradsMethod) {
  Case c(0);
  c.model.output(c.conv(c.input({2, 16, 3, 12, 12}), 32, {3, 3, 3}, {{"pads", Shape(6, 1)}}).name);
  EXPECT_THAT(c.check(cpu::max_winograd_error / 2 * tolerance_for(48)),
              Each(Contains(testing::StartsWith("winograd"))));
}

// Its stacked planes take 1.5 MB each, so one thread takes them two, two and one at a time.
TEST(Volumes, ALargeOneIsStackedInPieces) {
  Case c(0);
  const Map x = c.input({1, 8, 5, 125, 125});
  const Attributes window{{"pads", Shape{1, 0, 0, 1, 0, 0}}, {"strides", Shape{1, 9, 9}}};
  c.model.output(c.sum(c.conv(x, 3, {3, 2, 2}, window), c.conv(x, 3, {3, 2, 2}, window)).name);
  check_volume(c, 96);
}

// The layers before and after the depthwise one fold the three axes in other ways than it does.
TEST(Volumes, InvertedResidualsWithAGate) {
  for (const Shape& kernel : {Shape{1, 3, 3}, Shape{3, 1, 1}, Shape{3, 3, 3}, Shape{1, 1, 3}}) {
    Case c(0);
    const Map wide = c.conv(c.input({2, 3, 4, 9, 8}), 20, {1, 1, 1});
    const Map y = c.conv(wide, 20, kernel, {{"auto_pad", std::string("SAME_UPPER")}}, 20);
    const Map gate = c.conv({c.model.node("GlobalAveragePool", {y.name}), 20}, 20, {1, 1, 1});
    c.model.output(c.conv({c.model.node("Mul", {y.name, gate.name}), 20}, 5, {1, 1, 1}).name);
    EXPECT_THAT(c.check(tolerance_for(300)), Each(Contains("gated")));
  }
}

TEST(Volumes, Pools) {
  for_each_case(80, [](Case& c) {
    VolumeWindow window(c.dice, true);
    const auto op = c.dice.pick<std::string>(
        {"MaxPool", "MaxPool", "AveragePool", "AveragePool", "GlobalMaxPool", "GlobalAveragePool"});
    window.attributes["ceil_mode"] = c.dice.between(0, 1);
    if (op == "AveragePool") window.attributes["count_include_pad"] = c.dice.between(0, 1);
    if (op.starts_with("Global")) window.attributes.clear();
    c.model.output(
        c.model.node(op, {window.input(c, c.dice.between(1, 20)).name}, window.attributes));
    check_volume(c, 200);
  });
}

TEST(Volumes, PaddingFoldsIntoTheWindow) {
  for (const std::string op : {"Conv", "MaxPool", "AveragePool"}) {
    Case c(0);
    const std::string x =
        c.model.node("Relu", {c.conv(c.input({1, 2, 3, 5, 6}), 4, {1, 1, 1}).name});
    const std::string padded =
        c.model.node("Pad", {x, c.model.integers({0, 0, 1, 0, 1, 0, 0, 0, 1, 1})});
    c.model.output(op == "Conv" ? c.conv({padded, 4}, 5, {2, 3, 3}).name
                                : c.model.node(op, {padded}, {{"kernel_shape", Shape{2, 3, 3}}}));
    check_volume(c, 72);
    const Network network = import_model(c.model);
    const auto backend =
        cpu::make_backend(cpu::supported_kernel_sets()[0], Kernels::automatic, ThreadPool(1));
    for (const Task& task : optimized_schedule(network, *backend, random_inputs(network)).tasks) {
      EXPECT_NE(task.summary.operation, "Pad") << op;
    }
  }
}

TEST(Volumes, TransposedConvolutions) {
  for_each_case(25, [](Case& c) {
    const auto each_axis = [&](int64_t least, int64_t most) {
      return Shape{c.dice.between(least, most), c.dice.between(least, most),
                   c.dice.between(least, most)};
    };
    const int64_t groups = c.dice.between(1, 2);
    const Shape kernel = each_axis(2, 3);
    const Shape extent = each_axis(2, 4);
    const Shape pads = each_axis(0, 1);
    const Map x = c.input({c.dice.between(1, 2), 2 * groups, extent[0], extent[1], extent[2]});
    const std::string weights = c.model.weights({x.channels, 3, kernel[0], kernel[1], kernel[2]});
    c.model.output(c.model.node("ConvTranspose", {x.name, weights, c.model.weights({3 * groups})},
                                {{"group", groups},
                                 {"strides", each_axis(1, 3)},
                                 {"pads", Shape{pads[0], pads[1], pads[2], 0, 1, 0}}}));
    check_volume(c, 54);
  });
}

}  // namespace
}  // namespace infer::test
