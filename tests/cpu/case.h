#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "cpu/cpu_backend.h"
#include "cpu/instruction_sets.h"
#include "support/allocations.h"
#include "support/dice.h"
#include "support/harness.h"

namespace infer::test {

struct Map {
  std::string name;
  int64_t channels;
};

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
    const std::string weights =
        model.weights({outputs, inputs, kernel[0], kernel[1]}, -range, range);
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
    for (const cpu::KernelSet* set : cpu::supported_kernel_sets()) {
      const auto serial = cpu::make_backend(*set, Kernels::automatic, ThreadPool(1));
      const std::vector<Tensor> outputs = backend_outputs(network, *serial, inputs);
      EXPECT_TRUE(are_close(outputs, expected, tolerance)) << set->name;
      const auto parallel = cpu::make_backend(*set, Kernels::automatic,
                                              ThreadPool(static_cast<int>(dice.between(2, 4))));
      EXPECT_TRUE(are_close(backend_outputs(network, *parallel, inputs), outputs, 0)) << set->name;

      const auto program = serial->compile(optimized_schedule(network, *serial, inputs));
      expect_no_allocation(*program, inputs, outputs);
      kernels.emplace_back();
      for (const Plan::Step& step : program->plan().steps) {
        kernels.back().push_back(step.kernel.substr(0, step.kernel.find('.')));
      }
    }
    return kernels;
  }

  Dice dice;
  ModelBuilder model;

 private:
  static void expect_no_allocation(const Program& program, const std::vector<Tensor>& inputs,
                                   const std::vector<Tensor>& like) {
    std::vector<const void*> from(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) from[i] = inputs[i].bytes().data();
    std::vector<Tensor> outputs;
    std::vector<void*> to(like.size());
    for (std::size_t i = 0; i < like.size(); ++i) {
      to[i] = outputs.emplace_back(like[i].type(), like[i].shape()).mutable_bytes().data();
    }
    const auto executor = program.make_executor();
    EXPECT_EQ(count_allocations([&] { executor->run({from, to}, {}); }), 0U);
  }
};

template <typename Body>
void for_each_case(unsigned count, const Body& body) {
  for (unsigned seed = 0; seed < count && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Case each(seed);
    body(each);
  }
}

}  // namespace infer::test
