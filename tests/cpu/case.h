#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "cpu/checked_run.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/cpu/instruction_sets.h"
#include "support/dice.h"
#include "support/harness.h"
#include "support/map.h"

namespace infer::test {

/// Builds a model from seeded choices, and runs it on the tuned kernels of each instruction set.
class Case {
 public:
  explicit Case(unsigned seed) : dice(seed) {}

  Map input(const Shape& shape) { return {model.input(shape), shape[1]}; }

  /// Its outputs are about as large as its inputs.
  Map conv(const Map& x, int64_t outputs, const Shape& kernel = {1, 1}, Attributes attributes = {},
           int64_t groups = 1) {
    const int64_t inputs = x.channels / groups;
    const float range = 1.7F / std::sqrt(static_cast<float>(inputs * element_count(kernel)));
    attributes["group"] = groups;
    Shape filter{outputs, inputs};
    filter.insert(filter.end(), kernel.begin(), kernel.end());
    const std::string weights = model.weights(filter, -range, range);
    const std::string bias = dice.one_in(4) ? "" : model.weights({outputs});
    return {model.node("Conv", {x.name, weights, bias}, attributes), outputs};
  }

  Map activated(const Map& x) {
    const auto op = dice.pick<std::string>({"Identity", "Relu", "Clip", "HardSwish", "Swish"});
    return {op == "Clip" ? model.node(op, {x.name, model.scalar(0), model.scalar(1)})
                         : model.node(op, {x.name}),
            x.channels};
  }

  Map sum(const Map& a, const Map& b) { return {model.node("Add", {a.name, b.name}), a.channels}; }

  /// Makes `y` an output, now and then from inside a concatenation.
  void output(const Map& y) {
    if (dice.one_in(2)) return model.output(y.name);
    const std::string other = model.node("MaxPool", {y.name}, {{"kernel_shape", Shape{1, 1}}});
    model.output(model.node("Concat", {other, y.name}, {{"axis", 1}}));
  }

  /// Returns, for each instruction set, the kernels of the plan for one thread, without the set.
  std::vector<std::vector<std::string>> check(double tolerance) {
    const Network network = import_model(model);
    const std::vector<Tensor> inputs = random_inputs(network);
    const std::vector<Tensor> expected = reference_outputs(network, inputs);
    std::vector<std::vector<std::string>> kernels;
    for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
      const auto [outputs, plan] = checked_run(network, inputs, set, dice.between(2, 4));
      EXPECT_TRUE(are_close(outputs, expected, tolerance)) << set.name;
      kernels.emplace_back();
      for (const Plan::Step& step : plan.steps) {
        kernels.back().push_back(step.kernel.substr(0, step.kernel.find('.')));
      }
    }
    return kernels;
  }

  Dice dice;
  ModelBuilder model;
};

template <typename Kind = Case, typename Body>
void for_each_case(unsigned count, const Body& body) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Kind each(seed);
    body(each);
  }
}

}  // namespace infer::test
