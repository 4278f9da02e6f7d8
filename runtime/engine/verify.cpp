#include "engine/verify.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "gpu/fault.h"

namespace infer {
namespace {

using Arrays = std::vector<std::vector<float>>;

/// Far above rounding, and far below what a wrong weight or offset does.
double tolerance_of(Precision precision) { return precision == Precision::fp32 ? 1e-3 : 5e-2; }

/// Floats are from 0 to 1, which lies within every usual range of pixels.
std::vector<Tensor> test_inputs(const CompiledPlan& plan) {
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform;
  std::vector<Tensor> inputs;
  for (const TensorType& type : plan.inputs.types) {
    Tensor& input = inputs.emplace_back(type.element, type.shape);
    if (type.element == DataType::float32) {
      for (float& value : input.mutable_values<float>()) value = uniform(random);
    } else if (type.element == DataType::uint8) {
      for (std::byte& value : input.mutable_bytes()) value = static_cast<std::byte>(random());
    }
  }
  return inputs;
}

Arrays run(const CompiledPlan& plan, const std::vector<Tensor>& inputs) {
  std::vector<const void*> input_data(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) input_data[i] = inputs[i].bytes().data();
  Arrays outputs;
  std::vector<void*> output_data;
  output_data.reserve(plan.outputs.size());
  for (const TensorType& type : plan.outputs) {
    output_data.push_back(outputs.emplace_back(type.count()).data());
  }
  plan.program->make_executor()->run({input_data, output_data}, {});
  return outputs;
}

/// A softmax that is sure of its class gives 1 and 0 whatever went wrong before it. Its logarithm
/// does not, down to where the element type runs out.
double comparable(float value, bool is_softmax, Precision precision) {
  return is_softmax ? std::log(value + (precision == Precision::fp16 ? 1e-5 : 1e-30)) : value;
}

}  // namespace

double verify(const Graph& graph, const CompiledPlan& on_gpu, const CompiledPlan& on_cpu,
              Precision precision) {
  const std::vector<Tensor> inputs = test_inputs(on_gpu);
  const Arrays actual = run(on_gpu, inputs);
  const Arrays expected = run(on_cpu, inputs);
  double worst = 0;
  for (std::size_t output = 0; output < expected.size(); ++output) {
    const bool is_softmax = std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return node.op == "Softmax" && node.outputs[0] == graph.outputs[output];
    });
    const auto measure = [&](float value) { return comparable(value, is_softmax, precision); };
    double scale = 1e-3;  // An output of nothing but rounding errors has no scale of its own.
    for (const float value : expected[output]) {
      if (std::isfinite(value)) scale = std::max(scale, std::abs(measure(value)));
    }
    for (std::size_t i = 0; i < expected[output].size(); ++i) {
      const float got = actual[output][i];
      const float wanted = expected[output][i];
      if (!std::isfinite(wanted) && !std::isfinite(got)) continue;
      const double error = std::abs(measure(got) - measure(wanted)) / scale;
      if (!(error <= tolerance_of(precision))) {
        gpu::fault(
            gpu::Fault::Kind::lasting,
            "the GPU gave a wrong result on a test input: element {} of output {} is {}, and "
            "{} on the CPU",
            i, output, got, wanted);
      }
      worst = std::max(worst, error);
    }
  }
  return worst;
}

}  // namespace infer
