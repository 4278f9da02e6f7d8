// Cases for a GPU alone, simulated or real. They run in each precision, whichever INFER_TEST_GPU
// names.
#include <dlfcn.h>
#include <gmock/gmock.h>

#include "base/os/environment.h"
#include "engine/gpu/cache.h"
#include "engine/session/device.h"
#include "support/harness.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

const std::map<Precision, double> tolerances{
    {Precision::fp32, 1e-5}, {Precision::tf32, 1e-3}, {Precision::fp16, 1e-2}};

ModelBuilder residual_layer(int64_t inputs, int64_t outputs) {
  ModelBuilder model;
  const std::string sums =
      model.node("Conv",
                 {model.input({5, inputs, 10, 13}), model.weights({outputs, inputs, 3, 3}),
                  model.weights({outputs})},
                 {{"strides", Shape{2, 1}}, {"pads", Shape{0, 2, 1, 0}}});
  model.output(model.node("Relu", {model.node("Add", {sums, model.input({5, outputs, 5, 13})})}));
  return model;
}

std::string depthwise_layer(ModelBuilder& model, const std::string& x, int64_t channels,
                            int64_t width, int64_t stride) {
  return model.node(
      "Conv", {x, model.weights({channels, 1, width, width})},
      {{"group", channels}, {"strides", Shape{stride, stride}}, {"auto_pad", "SAME_UPPER"}});
}

class GpuCases : public testing::Test {
 protected:
  void SetUp() override {
    if (environment("INFER_TEST_GPU").empty()) GTEST_SKIP() << "operator_cases.txt runs this";
  }

  /// Each picture of a batch has its own range.
  static std::vector<Tensor> inputs_for(const Network& network) {
    std::vector<Tensor> inputs;
    std::mt19937 random(1);
    for (const TensorInfo& info : network.inputs) {
      Tensor& input = inputs.emplace_back(info.type, info.shape);
      const int64_t count = element_count(info.shape);
      for (int64_t i = 0; i < count; ++i) {
        const int64_t picture = i / (count / info.shape[0]);
        const auto level =
            static_cast<std::uint8_t>(random() % (256 / (1 + picture)) + 30 * picture);
        if (info.type == DataType::uint8) {
          input.mutable_values<std::uint8_t>()[i] = level;
        } else {
          input.mutable_values<float>()[i] = static_cast<float>(level) / 64 - 2;
        }
      }
    }
    return inputs;
  }

  void expect_right(const ModelBuilder& model) {
    const Network network = import_model(model);
    const std::vector<Tensor> inputs = inputs_for(network);
    const auto expected = backend_outputs(network, *cpu, inputs);
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
      const auto gpu = open_test_gpu(precision, folder.path());
      EXPECT_TRUE(
          are_close(backend_outputs(network, *gpu, inputs), expected, tolerances.at(precision)));
    }
  }

  /// Has the cache demand each method for the one layer of a model.
  static void expect_methods_right(const ModelBuilder& model, Precision precision,
                                   const std::vector<std::string>& methods) {
    const Network network = import_model(model);
    const std::vector<Tensor> values = inputs_for(network);
    const auto expected = reference_outputs(network, values);
    const ScratchFolder own;
    backend_outputs(network, *open_test_gpu(precision, own.path()), values);
    gpu::Cache cache({.cache_dir = own.path()});
    const std::string key = cache.list().at(0).key;
    for (const std::string& method : methods) {
      cache.store(key, method);
      const auto gpu = open_test_gpu(precision, own.path());
      EXPECT_TRUE(
          are_close(backend_outputs(network, *gpu, values), expected, tolerances.at(precision)))
          << method;
      EXPECT_EQ(cache.find(key), method) << "it was not taken";
    }
  }

  /// Each form, on an engine that every GPU has.
  static void expect_every_form_right(int64_t inputs, int64_t outputs) {
    const ModelBuilder model = residual_layer(inputs, outputs);
    expect_methods_right(model, Precision::fp16,
                         {"cudnn.bare 28 padded", "cudnn.bare 28 padded by 2"});
    expect_methods_right(model, Precision::fp32,
                         {"cudnn.bare 28 padded", "cudnn.bare 28 padded by 2",
                          "cudnn.bare 28 planar", "cudnn.bare 28 planar by 3"});
  }

  static void expect_every_depthwise_form_right() {
    for (const auto& [width, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}}) {
      ModelBuilder model;
      model.output(depthwise_layer(model, model.input({2, 16, 9, 11}), 16, width, stride));
      for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        expect_methods_right(model, precision,
                             {"depthwise.cuda", fmt::format("depthwise.cuda by {}", 4 / stride)});
      }
    }
  }

  const std::shared_ptr<Backend> cpu = open_cpu({.threads = 1, .kernels = Kernels::eigen});
  ScratchFolder folder;
};

void add_depthwise_layers(ModelBuilder& model, const std::string& x, int64_t channels) {
  for (const auto& [width, stride] : {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {2, 1}}) {
    model.output(depthwise_layer(model, x, channels, width, stride));
  }
}

/// With 16 channels it reaches each kernel's wide form, and with 5 its narrow one.
ModelBuilder layers(int64_t channels) {
  ModelBuilder model;
  const std::string input = model.input({2, channels, 9, 11});
  const auto wide = [&] {
    return model.node("Conv", {input, model.weights({channels, channels, 1, 1}, -3, 3)});
  };
  const auto relu6 = [&](const std::string& x) {
    return model.node("Clip", {x, model.scalar(0), model.scalar(6)});
  };
  add_depthwise_layers(model, relu6(wide()), channels);  // They clip what they read.
  const std::string watched =
      model.node("Conv", {input, model.weights({channels, channels, 3, 3})});
  model.output(model.node("GlobalMaxPool", {watched}));
  const std::string x = relu6(wide());
  // In floats, what a library's ReLU reads after an exponential is watched.
  model.output(model.node(
      "Relu", {model.node("Conv", {model.node("Exp", {x}),
                                   model.weights({channels, channels, 3, 3}, -0.01F, 0.01F)})}));
  for (const std::string kind : {"Max", "Average"}) {
    for (const int64_t size : {2, 3, 7}) {
      model.output(model.node(kind + "Pool", {x},
                              {{"kernel_shape", Shape{size, size}}, {"pads", Shape{1, 1, 1, 1}}}));
    }
    const std::string gate = model.node("Global" + kind + "Pool", {x});
    model.output(
        model.node("Concat", std::vector(11, model.node("Mul", {x, gate})), {{"axis", 1}}));
  }
  model.output(model.node("Softmax", {model.node("ReduceMean", {x}, {{"axes", Shape{2}}})}));
  model.output(
      model.node("Resize", {x, "", "", model.integers({2, channels, 13, 7})}, {{"mode", "cubic"}}));
  model.output(model.node("InstanceNormalization",
                          {x, model.weights({channels}), model.weights({channels})}));
  const std::string last = model.node("Transpose", {x}, {{"perm", Shape{0, 2, 3, 1}}});
  model.output(model.node("LayerNormalization", {last, model.weights({channels})}));
  model.output(model.node("LRN", {x}, {{"size", 4}, {"alpha", 0.5F}}));
  return model;
}

/// Enough pixels for a team to be a whole block.
ModelBuilder large_layers() {
  ModelBuilder model;
  const std::string x = model.input({2, 64, 127, 131});
  model.output(model.node("GlobalAveragePool", {x}));
  model.output(model.node("InstanceNormalization", {x, model.weights({64}), model.weights({64})}));
  return model;
}

ModelBuilder entrances() {
  ModelBuilder model;
  for (const DataType type : {DataType::uint8, DataType::float32}) {
    for (const bool planar : {false, true}) {
      const Shape channels = planar ? Shape{3, 1, 1} : Shape{3};
      std::string x = model.input(planar ? Shape{3, 3, 5, 7} : Shape{3, 5, 7, 3}, type);
      if (type == DataType::uint8) x = model.node("Cast", {x}, {{"to", 1}});
      x = model.node(
          "Div", {model.node("Sub", {x, model.weights(channels)}), model.weights(channels, 1, 9)});
      if (!planar) x = model.node("Transpose", {x}, {{"perm", Shape{0, 3, 1, 2}}});
      model.output(model.node("MaxPool", {x}, {{"kernel_shape", Shape{1, 1}}}));
    }
  }
  return model;
}

TEST_F(GpuCases, EveryKernelOfTheModuleRunsAndIsRight) {
  expect_right(layers(16));
  expect_right(layers(5));
  expect_right(large_layers());
  expect_right(entrances());
  expect_every_form_right(16, 12);
  expect_every_form_right(3, 11);
  expect_every_depthwise_form_right();
  if (void* idle_kernels = dlsym(RTLD_DEFAULT, "simulated_idle_kernels")) {
    EXPECT_STREQ(reinterpret_cast<const char* (*)()>(idle_kernels)(), "");
  }
}

TEST_F(GpuCases, UsesTensorCoresOnlyWhenAsked) {
  ModelBuilder model;
  const std::string x = model.input({8, 64, 28, 32});
  model.output(model.node("Conv", {x, model.weights({64, 64, 3, 3})}));
  model.output(model.node("MatMul", {x, model.weights({32, 64})}));
  const Network network = import_model(model);
  const std::vector inputs = random_inputs(network);
  const auto expected = backend_outputs(network, *cpu, inputs);
  const auto in = [&](Precision precision) {
    return backend_outputs(network, *open_test_gpu(precision, folder.path()), inputs);
  };
  EXPECT_TRUE(are_close(in(Precision::fp32), expected, 1e-5));
  const auto rounded = in(Precision::tf32);
  EXPECT_TRUE(are_close(rounded, expected, 1e-3));
  const std::string stack = open_test_gpu(Precision::tf32, folder.path())->stack();
  if (std::stoi(stack.substr(stack.find("sm_") + 3)) < 80) return;  // It has no TF32.
  for (std::size_t i = 0; i < 2; ++i)
    EXPECT_FALSE(are_close({&rounded[i], 1}, {&expected[i], 1}, 1e-5));
}

}  // namespace
}  // namespace infer::test
