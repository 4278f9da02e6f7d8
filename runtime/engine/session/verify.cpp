#include "engine/session/verify.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "base/file.h"
#include "engine/gpu/cache.h"
#include "engine/gpu/fault.h"

namespace infer {
namespace {

using Arrays = std::vector<std::vector<float>>;

/// Far above rounding errors, and far below the error from a wrong weight or offset.
double tolerance_of(Precision precision) { return precision == Precision::fp32 ? 1e-3 : 5e-2; }

/// The range of levels in each test picture. 0 to 1 lies within every usual range of inputs.
constexpr std::array<std::pair<float, float>, 4> ranges{
    {{0, 1}, {0, 0.3F}, {0.6F, 1}, {0.2F, 0.6F}}};
constexpr int64_t distinct_pictures = ranges.size();

/// Which test picture is at each place of a batch: first each in turn, and then at random, but
/// never the same picture twice in a row.
std::vector<int64_t> pictures_of(int64_t batch) {
  std::minstd_rand random;
  std::vector<int64_t> pictures;
  for (int64_t place = 0; place < batch; ++place) {
    const auto step = static_cast<int64_t>(1 + random() % (distinct_pictures - 1));
    pictures.push_back(place < distinct_pictures ? place
                                                 : (pictures.back() + step) % distinct_pictures);
  }
  return pictures;
}

int64_t batch_of(const TensorType& type) { return type.shape.size() > 2 ? type.shape[0] : 1; }

std::vector<Tensor> test_inputs(const Signature& signature) {
  std::vector<Tensor> inputs;
  for (const TensorType& type : signature.types) {
    Tensor& input = inputs.emplace_back(type.element, type.shape);
    int64_t next = 0;
    for (const int64_t picture : pictures_of(batch_of(type))) {
      std::mt19937 random(inputs.size() * distinct_pictures + picture);
      std::uniform_real_distribution<float> level(ranges[picture].first, ranges[picture].second);
      const int64_t count = type.count() / batch_of(type);
      if (type.element == DataType::float32) {
        std::generate_n(input.mutable_values<float>().data() + next, count,
                        [&] { return level(random); });
      } else if (type.element == DataType::uint8) {
        std::generate_n(input.mutable_values<std::uint8_t>().data() + next, count,
                        [&] { return static_cast<std::uint8_t>(255.9F * level(random)); });
      }
      next += count;
    }
  }
  return inputs;
}

/// Expands the output for the distinct pictures into the output for a whole batch.
std::vector<float> for_each_place(const std::vector<float>& output, int64_t batch) {
  const int64_t count = std::ssize(output) / distinct_pictures;
  std::vector<float> whole;
  for (const int64_t picture : pictures_of(batch)) {
    whole.insert(whole.end(), output.begin() + picture * count,
                 output.begin() + (picture + 1) * count);
  }
  return whole;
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

/// A softmax that is sure of its class gives 1 and 0 whatever went wrong before it. So its
/// logarithm is compared, down to the smallest value that the precision can hold.
double comparable(float value, bool is_softmax, Precision precision) {
  return is_softmax ? std::log(value + (precision == Precision::fp16 ? 1e-5 : 1e-30)) : value;
}

/// The largest difference in one output, as a share of its largest element.
struct Difference {
  double share = 0;
  std::size_t element = 0;
};

Difference difference(std::span<const float> actual, std::span<const float> expected,
                      bool is_softmax, Precision precision) {
  const auto measure = [&](float value) { return comparable(value, is_softmax, precision); };
  double scale = 1e-3;  // An output of nothing but rounding errors has no scale of its own.
  for (const float value : expected) {
    if (std::isfinite(value)) scale = std::max(scale, std::abs(measure(value)));
  }
  Difference largest;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (!std::isfinite(expected[i]) && !std::isfinite(actual[i])) continue;
    const double share = std::abs(measure(actual[i]) - measure(expected[i])) / scale;
    if (std::isnan(share)) return {HUGE_VAL, i};
    if (share > largest.share) largest = {share, i};
  }
  return largest;
}

/// The inputs with noise of about one 8-bit level.
std::vector<Tensor> nudged(std::vector<Tensor> inputs, std::minstd_rand& random) {
  std::uniform_real_distribution<float> nudge(-1.0F / 256, 1.0F / 256);
  for (Tensor& input : inputs) {
    input = unshared(input);
    if (input.type() == DataType::float32) {
      for (float& value : input.mutable_values<float>()) value = std::abs(value + nudge(random));
    } else if (input.type() == DataType::uint8) {
      for (std::byte& value : input.mutable_bytes()) value ^= static_cast<std::byte>(random() % 2);
    }
  }
  return inputs;
}

}  // namespace

Trial::Trial(const CompiledPlan& plan)
    : plan_(plan), outputs_(run(plan, test_inputs(plan.inputs))) {}

std::string Trial::fingerprint() const {
  std::string text = types_text(plan_.inputs.types);
  for (const Plan::Step& step : plan_.program->plan().steps) {
    text += fmt::format("\n{} {} {} {}", step.name, step.operation, step.kernel, step.type);
  }
  for (const auto& output : outputs_)
    text += gpu::digest(as_text(std::as_bytes(std::span(output))));
  return gpu::digest(text);
}

std::optional<Signature> Trial::sample() const {
  Signature signature = plan_.inputs;
  if (signature.types.empty()) return std::nullopt;
  const int64_t batch = batch_of(signature.types[0]);
  for (TensorType& type : signature.types) {
    if (batch_of(type) != batch || batch <= distinct_pictures) return std::nullopt;
    type.shape[0] = distinct_pictures;
  }
  return signature;
}

// In a quantised model, a tie in rounding may go either way, and later layers amplify that
// difference. How much depends on the network, so this measures it on the CPU, by nudging the
// input.
double Trial::compare(const Graph& graph, const CompiledPlan& on_cpu, Precision precision) const {
  constexpr int most_nudges = 16;
  constexpr double margin = 3;
  const std::vector<Tensor> inputs = test_inputs(on_cpu.inputs);
  const Arrays expected = run(on_cpu, inputs);
  const bool is_quantized = std::ranges::any_of(graph.nodes, [](const Node& node) {
    return node.op == "QuantizeLinear" || node.op == "FakeQuantize" ||
           node.activation.kind == Activation::Kind::round;
  });
  double worst = 0;
  for (std::size_t output = 0; output < expected.size(); ++output) {
    const bool is_softmax = std::ranges::any_of(graph.nodes, [&](const Node& node) {
      return node.op == "Softmax" && node.outputs[0] == graph.outputs[output];
    });
    const std::vector<float>& actual = outputs_[output];
    const std::vector<float> wanted =
        on_cpu.inputs == plan_.inputs
            ? expected[output]
            : for_each_place(expected[output], batch_of(plan_.inputs.types[0]));
    if (wanted.size() != actual.size()) {
      gpu::fault(gpu::Fault::Kind::lasting, "output {} does not grow with the batch", output);
    }
    const auto [share, element] = difference(actual, wanted, is_softmax, precision);
    bool agrees = share <= tolerance_of(precision);
    std::minstd_rand random(2);
    for (int i = 0; i < most_nudges && !agrees && is_quantized; ++i) {
      const double noise = difference(run(on_cpu, nudged(inputs, random))[output], expected[output],
                                      is_softmax, precision)
                               .share;
      agrees = std::isfinite(noise) && share <= margin * noise;
    }
    if (!agrees) {
      gpu::fault(gpu::Fault::Kind::lasting,
                 "the GPU gave a wrong result on a test input: element {} of output {} is {}, and "
                 "{} on the CPU",
                 element, output, actual[element], wanted[element]);
    }
    worst = std::max(worst, share);
  }
  return worst;
}

}  // namespace infer
