#include "support/harness.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>
#include <set>

#include "base/os/environment.h"
#include "engine/cpu/cpu_backend.h"
#include "engine/cpu/instruction_sets.h"
#include "engine/gpu/fault.h"
#include "engine/session/compiler.h"
#include "engine/session/device.h"
#include "engine/session/loading.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

std::vector<double> as_doubles(const Tensor& tensor) {
  return visit_element(tensor.type(), [&]<typename T>(T) {
    return std::vector<double>(tensor.values<T>().begin(), tensor.values<T>().end());
  });
}

void expect_listed_refusal(const gpu::Fault& fault, std::span<const Tensor> inputs) {
  static const std::set<std::string> listed{
#include "cuda/refusals.inc"
  };
  constexpr std::string_view start = "the GPU has no kernel for ";
  const std::string reason = fault.what();
  ASSERT_THAT(reason, testing::StartsWith(std::string(start)));
  const testing::TestInfo& test = *testing::UnitTest::GetInstance()->current_test_info();
  const std::string refusal = fmt::format(
      "{} {} {}",
      test.test_suite_name() == std::string("Conformance") ? "Conformance" : test.name(),
      inputs.empty() ? "none" : to_string(inputs[0].type()),
      reason.substr(start.size(), reason.rfind(" (node") - start.size()));
  EXPECT_TRUE(listed.contains(refusal)) << "refusals.inc lacks \"" << refusal << '"';
}

}  // namespace

Network import_model(const ModelBuilder& model) {
  ScratchFolder folder;
  return import_onnx(folder.write("model.onnx", model.bytes()));
}

std::vector<Tensor> random_inputs(const Network& network) {
  std::mt19937 random(1);
  std::vector<Tensor> inputs;
  inputs.reserve(network.inputs.size());
  for (const TensorInfo& input : network.inputs)
    inputs.push_back(random_tensor(input.shape, random));
  return inputs;
}

std::vector<Tensor> reference_outputs(const Network& network, std::span<const Tensor> inputs) {
  Graph graph = network.graph;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    graph.values[graph.inputs[i]] = {"", type_of(inputs[i]), inputs[i]};
  }
  fold_constants(graph);
  refuse_if_any(refused_nodes(graph));
  std::vector<Tensor> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId output : graph.outputs) outputs.push_back(*graph.constant(output));
  return outputs;
}

Schedule optimized_schedule(const Network& network, const Backend& backend,
                            std::span<const Tensor> inputs) {
  Graph graph = network.graph;
  simplify(graph);
  BoundGraph bound = bind_graph(graph, {types_of(inputs)});
  if (bound.tail) throw std::logic_error("a shape depends on the data, which needs a Session");
  optimize(bound.head, backend.fusions());
  return make_schedule(bound.head);
}

std::vector<Tensor> backend_outputs(const Network& network, Backend& backend,
                                    std::span<const Tensor> inputs) {
  constexpr std::size_t margin = 136;  // Also leaves the outputs unaligned for any vector.
  constexpr std::byte sentinel{0xFF};  // As a float, NaN: an element left unwritten shows too.
  const Schedule schedule = optimized_schedule(network, backend, inputs);
  std::vector<const void*> input_data;
  for (const Tensor& input : inputs) input_data.push_back(input.bytes().data());
  std::vector<Tensor> outputs;
  std::vector<void*> output_data;
  for (const TensorType& type : schedule.outputs) {
    const auto memory =
        std::make_shared<std::vector<std::byte>>(type.bytes() + 2 * margin, sentinel);
    outputs.emplace_back(type.element, type.shape, std::span(*memory).subspan(margin, type.bytes()),
                         memory);
    output_data.push_back(memory->data() + margin);
  }

  backend.compile(schedule)->make_executor()->run({input_data, output_data}, {});
  for (const Tensor& output : outputs) {
    const std::byte* begin = output.bytes().data();
    const std::byte* end = begin + output.bytes().size();
    EXPECT_EQ(std::count(begin - margin, begin, sentinel) + std::count(end, end + margin, sentinel),
              2 * margin);
  }
  return outputs;
}

std::shared_ptr<Backend> open_test_gpu(Precision precision, const std::filesystem::path& cache) {
  const Options options{.device = "cuda",
                        .precision = precision,
                        .cache_dir = cache,
                        .cuda_path = {environment("INFER_CUDA_PATH")}};
  const bool apart = environment("INFER_TEST_GPU_BLOCKS") == "apart";
  return open_gpu(options, gpu::Cache(options), apart ? gpu::Blocks::apart : gpu::Blocks::shared);
}

std::vector<NamedBackend> all_backends() {
  std::vector<NamedBackend> backends;
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    const std::string name = set.name;
    backends.push_back(
        {name + " tuned", cpu::make_backend(set, Kernels::automatic, ThreadPool(1))});
    backends.push_back(
        {name + " tuned, 3 threads", cpu::make_backend(set, Kernels::automatic, ThreadPool(3))});
    backends.push_back(
        {name + " eigen, 2 threads", cpu::make_backend(set, Kernels::eigen, ThreadPool(2))});
  }
  if (const std::string name = environment("INFER_TEST_GPU"); !name.empty()) {
    const Precision precision = std::map<std::string, Precision>{
        {"fp32", Precision::fp32},
        {"tf32", Precision::tf32},
        {"fp16", Precision::fp16}}.at(name);
    // Both keep 10 bits of a mantissa, so each rounding costs up to 5e-4.
    const double least_tolerance = precision == Precision::fp32 ? 0 : 1e-2;
    static const ScratchFolder cache;
    backends.resize(1);
    backends.push_back(
        {"the GPU in " + name, open_test_gpu(precision, cache.path()), least_tolerance});
  }
  return backends;
}

testing::AssertionResult are_close(std::span<const Tensor> actual, std::span<const Tensor> expected,
                                   double tolerance) {
  if (actual.size() != expected.size()) return testing::AssertionFailure() << "the counts differ";
  for (std::size_t t = 0; t < actual.size(); ++t) {
    if (type_of(actual[t]) != type_of(expected[t])) {
      return testing::AssertionFailure() << "tensor " << t << " is " << type_of(actual[t]).text()
                                         << ", not " << type_of(expected[t]).text();
    }
    const std::vector<double> got = as_doubles(actual[t]);
    const std::vector<double> wanted = as_doubles(expected[t]);
    double scale = 1;
    for (const double value : wanted) {
      if (std::isfinite(value)) scale = std::max(scale, std::abs(value));
    }
    for (std::size_t i = 0; i < got.size(); ++i) {
      const bool same = got[i] == wanted[i] || (std::isnan(got[i]) && std::isnan(wanted[i]));
      if (!same && !(std::abs(got[i] - wanted[i]) <= tolerance * scale)) {
        return testing::AssertionFailure() << "element " << i << " of tensor " << t << " is "
                                           << got[i] << ", not " << wanted[i];
      }
    }
  }
  return testing::AssertionSuccess();
}

double tolerance_for(int64_t terms) {
  return std::numeric_limits<float>::epsilon() * (8 + 2 * std::sqrt(static_cast<double>(terms)));
}

void expect_outputs(const Network& network, std::span<const Tensor> inputs,
                    std::span<const Tensor> expected, std::span<const NamedBackend> backends,
                    double tolerance) {
  for (const NamedBackend& each : backends) {
    try {
      EXPECT_TRUE(are_close(backend_outputs(network, *each.backend, inputs), expected,
                            std::max(tolerance, each.least_tolerance)))
          << "on " << each.name;
    } catch (const gpu::Fault& fault) {
      expect_listed_refusal(fault, inputs);
    }
  }
}

void expect_matches_reference(const ModelBuilder& model, std::span<const NamedBackend> backends,
                              double tolerance) {
  const Network network = import_model(model);
  const std::vector<Tensor> inputs = random_inputs(network);
  expect_outputs(network, inputs, reference_outputs(network, inputs), backends, tolerance);
}

}  // namespace infer::test
