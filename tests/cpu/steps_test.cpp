// The steps that lowering chooses by shape or by pattern. Each case checks that its step was
// chosen, that it matches the reference, and that the number of threads changes no bit.
#include <gmock/gmock.h>

#include <cmath>
#include <functional>
#include <limits>
#include <set>

#include "cpu/case.h"

namespace infer::test {
namespace {

using testing::Contains;
using testing::Each;
using testing::Not;

/// A point's sum runs over the input channels only, and lowering allows no tiling that magnifies
/// its rounding more than `max_winograd_error` times. The direct tolerance is itself more than
/// twice the usual error, so half of that factor is enough.
double winograd_tolerance(int64_t inputs) {
  return cpu::max_winograd_error / 2 * tolerance_for(inputs);
}

TEST(Winograd, MatchesTheDirectSumInEveryForm) {
  using Form = std::pair<int64_t, int64_t>;  // Outputs and taps.
  std::vector<std::set<Form>> reached(cpu::supported_kernel_sets().size());
  for_each_case(120, [&](Case& c) {
    const auto kernel = c.dice.pick<Shape>(
        {{3, 3}, {3, 3}, {5, 5}, {1, 7}, {7, 1}, {1, 3}, {3, 1}, {5, 3}, {1, 5}});
    const auto pad = [&](int axis) { return c.dice.between(0, kernel[axis] - 1); };
    const Attributes pads{{"pads", Shape{pad(0), pad(1), pad(0), pad(1)}}};
    const int64_t spare = c.dice.pick({8, 8, 22});
    const Map x =
        c.input({c.dice.between(1, 2), c.dice.pick({16, 32, 32, 80}),
                 kernel[0] + c.dice.between(0, spare), kernel[1] + c.dice.between(0, spare)});
    const int64_t outputs = c.dice.pick({16, 32, 32, 80});
    Map y = c.conv(x, outputs, kernel, pads);
    if (c.dice.one_in(2)) y = c.sum(y, c.conv(x, outputs, kernel, pads));
    c.output(c.activated(y));
    const auto kernels = c.check(winograd_tolerance(x.channels));
    for (std::size_t set = 0; set < kernels.size(); ++set) {
      const std::string& name = kernels[set].at(1);  // "winograd4x6" has tiles of 4 by 6 outputs.
      if (!name.starts_with("winograd")) continue;
      reached[set].insert({Form{name.at(8) - '0', kernel[0]}, Form{name.at(10) - '0', kernel[1]}});
    }
  });
  for (const cpu::WinogradForm& form : cpu::winograd_forms) {
    EXPECT_THAT(reached, Each(Contains(Form{form.outputs, form.taps})));
  }
}

TEST(Winograd, CoversManyBlocksAndReadsFromAConcatenation) {
  Case c(0);
  const Map x = c.conv(c.input({2, 2, 35, 41}), 32);
  const Map y = c.conv(x, 80, {3, 3}, {{"pads", Shape{1, 1, 1, 1}}});
  c.model.output(c.model.node("Concat", {y.name, x.name}, {{"axis", 1}}));
  EXPECT_THAT(c.check(winograd_tolerance(32)), Each(Contains("winograd6x6")));
}

// With maps this large, each part fetches the next one's while it computes.
TEST(LargeMaps, ComeOutAsTheyDoOnTheGeneralKernels) {
  Case c(0);
  const Attributes same{{"pads", Shape{1, 1, 1, 1}}};
  const Map x = c.conv(c.input({1, 5, 181, 190}), 32);
  const Map y = c.sum(c.conv(x, 32, {3, 3}, same), x);
  c.model.output(c.conv(y, 9, {2, 1}).name);
  const Network network = import_model(c.model);
  const std::vector<Tensor> inputs = random_inputs(network);
  const auto outputs = [&](Kernels kernels) {
    return backend_outputs(
        network, *cpu::make_backend(cpu::supported_kernel_sets()[0], kernels, ThreadPool(2)),
        inputs);
  };
  EXPECT_TRUE(
      are_close(outputs(Kernels::automatic), outputs(Kernels::eigen), winograd_tolerance(32)));
}

TEST(Winograd, DoesNotHideNaN) {
  Case c(0);
  c.model.output(c.model.node("Relu", {c.conv(c.input({1, 32, 14, 14}), 32, {3, 3}).name}));
  const Network network = import_model(c.model);
  std::vector<Tensor> inputs = random_inputs(network);
  inputs[0].mutable_values<float>()[6 * 14 + 6] = std::numeric_limits<float>::quiet_NaN();
  const Tensor expected = reference_outputs(network, inputs)[0];
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    const auto backend = cpu::make_backend(set, Kernels::automatic, ThreadPool(1));
    EXPECT_THAT(
        backend->compile(optimized_schedule(network, *backend, inputs))->plan().steps[1].kernel,
        testing::StartsWith("winograd"));
    const Tensor output = backend_outputs(network, *backend, inputs)[0];
    int kept = 0;
    for (std::size_t i = 0; i < output.values<float>().size(); ++i) {
      if (std::isnan(expected.values<float>()[i]) && std::isnan(output.values<float>()[i])) ++kept;
    }
    EXPECT_EQ(kept, 9 * 32) << set.name;
  }
}

Map depthwise(Case& c, const Map& x, int64_t side, int64_t stride, const Shape& pads) {
  return c.activated(c.conv(x, x.channels, {side, side},
                            {{"strides", Shape{stride, stride}}, {"pads", pads}}, x.channels));
}

TEST(Bands, RunAnInvertedResidualInOneStep) {
  for_each_case(60, [](Case& c) {
    const int64_t side = c.dice.pick({2, 3, 3, 5, 5});
    const int64_t stride = c.dice.between(1, 2);
    const bool large = c.dice.one_in(6);  // Several bands in each thread's strip.
    const auto extent = [&] {
      return side + (large ? c.dice.between(40, 50) : c.dice.between(0, 14));
    };
    const Map x = c.input({c.dice.between(1, 2), c.dice.between(2, 9), extent(), extent()});
    const bool first_layer = x.channels <= 4 && c.dice.one_in(2);
    const bool residual = !first_layer && stride == 1 && c.dice.one_in(2);
    const auto pad = [&] { return c.dice.between(0, side - 1); };
    const Shape pads = residual ? Shape{side / 2, side / 2, (side - 1) / 2, (side - 1) / 2}
                                : Shape{pad(), pad(), pad(), pad()};
    const int64_t channels = large ? 90 : c.dice.between(2, 70);
    const Attributes window{{"strides", Shape{1, c.dice.between(1, 2)}},
                            {"pads", Shape{1, 4, 1, 4}}};
    const Map wide =
        c.activated(first_layer ? c.conv(x, channels, {3, 5}, window) : c.conv(x, channels));
    Map y = depthwise(c, wide, side, stride, pads);
    if (residual) {
      y = c.sum(c.conv(y, x.channels), x);
    } else if (!c.dice.one_in(3)) {
      y = c.activated(c.conv(y, c.dice.between(1, 20)));
    }
    c.output(y);
    const auto kernels = c.check(tolerance_for(100));
    EXPECT_THAT(kernels, Each(Contains("bands")));
    EXPECT_THAT(kernels, Each(Each(testing::AnyOf("bands", "eigen", "pool"))));
  });
}

TEST(FirstLayer, RunsOnPaddedCopiesOfItsRows) {
  for_each_case(40, [](Case& c) {
    const Shape kernel{c.dice.between(2, 7), c.dice.between(1, 7)};
    const auto pad = [&](int axis) { return c.dice.between(0, kernel[axis] - 1); };
    const Map x = c.input(
        {c.dice.between(1, 2), c.dice.between(1, 4), c.dice.between(7, 40), c.dice.between(7, 20)});
    c.output(c.activated(c.conv(x, c.dice.between(2, 40), kernel,
                                {{"strides", Shape{c.dice.between(1, 3), c.dice.between(1, 3)}},
                                 {"pads", Shape{pad(0), pad(1), pad(0), pad(1)}}})));
    EXPECT_THAT(c.check(tolerance_for(x.channels * element_count(kernel))),
                Each(Contains("picture")));
  });
}

TEST(Bands, LeaveATensorThatAnotherNodeReads) {
  Case c(0);
  const Map wide = c.conv(c.input({1, 4, 9, 9}), 24);
  c.output(c.sum(depthwise(c, wide, 3, 1, {1, 1, 1, 1}), wide));
  EXPECT_THAT(c.check(tolerance_for(9)), Each(Not(Contains("bands"))));
}

TEST(Gated, ScalesChannelsOnTheWayIntoAProduct) {
  for_each_case(30, [](Case& c) {
    const Map x = c.input({c.dice.between(1, 3), c.dice.between(2, 70), c.dice.between(2, 20),
                           c.dice.between(2, 20)});
    const Map y = depthwise(c, x, 3, 1, {1, 1, 1, 1});
    const Map mean{c.model.node("ReduceMean", {y.name}, {{"axes", Shape{2, 3}}}), y.channels};
    const std::string gate = c.model.node("Sigmoid", {c.conv(mean, y.channels).name});
    const Map gated{c.dice.one_in(2) ? c.model.node("Mul", {gate, y.name})
                                     : c.model.node("Mul", {y.name, gate}),
                    y.channels};
    c.output(c.dice.one_in(2) ? c.sum(c.conv(gated, x.channels), x)
                              : c.activated(c.conv(gated, c.dice.between(1, 40))));
    const auto kernels = c.check(tolerance_for(400));
    EXPECT_THAT(kernels, Each(testing::IsSupersetOf({"pool", "gated"})));
  });
}

TEST(Scaled, NormalisesChannelsOnTheWayIntoAProduct) {
  for_each_case(30, [](Case& c) {
    const Map x = c.input({c.dice.between(1, 3), c.dice.between(8, 70), c.dice.between(1, 20),
                           c.dice.between(2, 20)});
    const Map y{c.model.node("MaxPool", {x.name}, {{"kernel_shape", Shape{1, 1}}}), x.channels};
    const auto statistic = [&] { return c.model.weights({y.channels}, 0.5F, 1); };
    const Map normalised =
        c.activated({c.model.node("BatchNormalization",
                                  {y.name, statistic(), statistic(), statistic(), statistic()}),
                     y.channels});
    const Map z = c.dice.one_in(2) ? c.sum(c.conv(normalised, y.channels), y)
                                   : c.conv(normalised, c.dice.between(1, 90));
    c.model.output(c.dice.one_in(2) ? c.model.node("Concat", {y.name, z.name}, {{"axis", 1}})
                                    : z.name);
    EXPECT_THAT(c.check(tolerance_for(100)), Each(Contains("scaled")));
  });
}

/// Compares a batch whose maps outgrow the cache with the reference, on one thread, where it runs
/// in rounds if it can. Returns the arena's size over that of the largest map.
double arena_share_of_a_large_batch(const std::function<std::string(Case&, const Map&)>& middle) {
  Case c(0);
  const Shape shape{6, 2, 64, 64};
  const Map x = c.input(shape);
  const Map y = c.conv(x, 2);
  c.model.output(c.model.node("GlobalAveragePool", {y.name}));
  const Map wide = c.conv(y, 32);
  const std::string z = middle(c, wide);
  const std::string means = c.model.node("Flatten", {c.model.node("GlobalAveragePool", {z})});
  c.model.output(c.model.node("Softmax", {means}));
  c.model.output(c.model.node("Softmax", {c.conv(y, 1).name}));
  const Network network = import_model(c.model);
  const std::vector<Tensor> inputs = random_inputs(network);
  const std::vector<Tensor> expected = reference_outputs(network, inputs);
  std::size_t arena_bytes = 0;
  for (const Kernels kernels : {Kernels::eigen, Kernels::automatic}) {
    const auto backend = cpu::make_backend(cpu::supported_kernel_sets()[0], kernels, ThreadPool(1));
    EXPECT_TRUE(
        are_close(backend_outputs(network, *backend, inputs), expected, tolerance_for(4096)));
    arena_bytes =
        backend->compile(optimized_schedule(network, *backend, inputs))->plan().arena_bytes;
  }
  return static_cast<double>(arena_bytes) /
         static_cast<double>(element_count(shape) * 16 * sizeof(float));
}

TEST(Rounds, KeepOnlyAFewImagesOfALargeBatchInTheArena) {
  const double share = arena_share_of_a_large_batch([](Case& c, const Map& wide) {
    const std::string mean = c.model.node("ReduceMean", {wide.name}, {{"axes", Shape{2, 3}}});
    const std::string gated = c.model.node("Mul", {wide.name, c.model.node("Tanh", {mean})});
    const std::string shifted = c.model.node("Add", {gated, c.model.weights({32, 1, 1})});
    return c.model.node("Pad",
                        {shifted, c.model.integers({0, 0, 1, 0, 0, 0, 0, 1}), c.model.scalar(2)});
  });
  EXPECT_LT(share, 1.4);  // Two whole maps would be alive at once.
}

TEST(Rounds, GoOnThroughNormalisationsAndResizes) {
  const double share = arena_share_of_a_large_batch([](Case& c, const Map& wide) {
    const std::string normalised = c.model.node(
        "InstanceNormalization", {wide.name, c.model.weights({32}), c.model.weights({32})});
    return c.model.node("Resize", {c.model.node("LRN", {normalised}, {{"size", 3}}), "",
                                   c.model.constant(make_vector<float>({1, 1, 0.5F, 2}))});
  });
  EXPECT_LT(share, 1.4);
}

TEST(Rounds, EndWhereImagesMixOrAConstantDiffersBetweenThem) {
  const std::function<std::string(Case&, const std::string&)> mixers[] = {
      [](Case& c, const std::string& x) {
        return c.model.node("Add", {x, c.model.weights({6, 32, 1, 1})});
      },
      [](Case& c, const std::string& x) {
        return c.model.node("Slice", {x, c.model.integers({5}), c.model.integers({-7}),
                                      c.model.integers({0}), c.model.integers({-1})});
      },
      [](Case& c, const std::string& x) {
        return c.sum(c.conv({x, 32}, 1), {c.model.weights({6, 1, 64, 64}), 1}).name;
      },
      [](Case& c, const std::string& x) {
        return c.model.node("Sub", {x, c.model.node("ReduceMean", {x}, {{"axes", Shape{0}}})});
      }};
  for (const auto& mix : mixers) {
    const double share = arena_share_of_a_large_batch([&](Case& c, const Map& wide) {
      return mix(c, c.model.node("Add", {wide.name, wide.name}));
    });
    EXPECT_GE(share, 1);
  }
}

}  // namespace
}  // namespace infer::test
