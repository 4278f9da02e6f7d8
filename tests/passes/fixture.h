#pragma once

#include <gmock/gmock.h>

#include <memory>

#include "support/harness.h"

namespace infer::test {

class Passes : public testing::Test {
 protected:
  /// A channels-last input turned channels-first, as Keras exports begin.
  std::string keras_input(int64_t channels) {
    return model_.node("Transpose", {model_.input({2, 6, 5, channels})},
                       {{"perm", Shape{0, 3, 1, 2}}});
  }
  std::string channels_last(const std::string& x) {
    return model_.node("Transpose", {x}, {{"perm", Shape{0, 2, 3, 1}}});
  }
  std::string conv(const std::string& x, int64_t inputs, int64_t outputs, int64_t side = 1) {
    return model_.node("Conv", {x, model_.weights({outputs, inputs, side, side})});
  }
  std::string batch_norm(const std::string& x, int64_t channels) {
    return model_.node("BatchNormalization",
                       {x, model_.weights({channels}), model_.weights({channels}),
                        model_.weights({channels}), model_.weights({channels}, 0.5F, 2)});
  }
  std::string concat(const std::vector<std::string>& parts) {
    return model_.node("Concat", parts, {{"axis", 1}});
  }
  std::string pad(const std::string& x, float value = 0) {
    return model_.node("Pad", {x, model_.integers({0, 0, 0, 1, 0, 0, 1, 1}), model_.scalar(value)});
  }
  std::string pool(const std::string& op, const std::string& x) {
    return model_.node(op, {x}, {{"kernel_shape", Shape{2, 2}}});
  }

  /// Makes `output` an output, and returns the operations of the plan. Then starts a new model.
  std::vector<std::string> steps(const std::string& output) {
    model_.output(output);
    const std::vector<NamedBackend> backends = all_backends();
    expect_matches_reference(model_, backends, tolerance_for(100));
    const Network network = import_model(model_);
    std::vector<std::string> operations;
    for (const Task& task :
         optimized_schedule(network, *backends[0].backend, random_inputs(network)).tasks) {
      operations.push_back(task.summary.operation);
    }
    std::destroy_at(&model_);
    std::construct_at(&model_);
    return operations;
  }

  std::string apply(const std::string& op, const std::string& x, float constant) {
    return model_.node(op, {x, model_.scalar(constant)});
  }
  std::string reshape(const std::string& x, const Shape& shape) {
    return model_.node("Reshape", {x, model_.integers(shape)});
  }

  ModelBuilder model_;
};

}  // namespace infer::test
