#include "cpu/integer_case.h"

#include <cmath>

#include "cpu/checked_run.h"
#include "engine/cpu/cpu_backend.h"

namespace infer::test {
namespace {

/// Asks for all the fusions of integers, and then runs each task's plain evaluation.
class PlainBackend final : public Backend {
 public:
  [[nodiscard]] std::string device() const override { return cpu_->device(); }
  [[nodiscard]] Fusions fusions() const override { return cpu_->fusions(); }

  std::unique_ptr<Program> compile(Schedule schedule) override {
    for (Task& task : schedule.tasks) task.work = Plain{};
    return cpu_->compile(std::move(schedule));
  }

 private:
  std::unique_ptr<Backend> cpu_ =
      cpu::make_backend(sets_with_bytes().back(), Kernels::automatic, ThreadPool(1));
};

/// What are_close() multiplies its tolerance by, at most.
double magnitude_of(std::span<const Tensor> tensors) {
  double largest = 1;
  for (const Tensor& tensor : tensors) {
    if (tensor.type() != DataType::float32) continue;
    for (const double x : tensor.values<float>()) largest = std::max(largest, std::abs(x));
  }
  return largest;
}

std::vector<std::string> kernels_of(const Plan& plan) {
  std::vector<std::string> kernels;
  kernels.reserve(plan.steps.size());
  for (const Plan::Step& step : plan.steps) {
    kernels.push_back(step.kernel.substr(0, step.kernel.find('.')));
  }
  return kernels;
}

}  // namespace

std::vector<Plan> IntegerCase::check(double error) {
  const Network network = import_model(model);
  while (inputs.size() < network.inputs.size()) {
    inputs.push_back(values(network.inputs[inputs.size()].shape));
  }
  const std::vector<Tensor> expected = reference_outputs(network, inputs);
  const double tolerance = error / magnitude_of(expected);
  PlainBackend plain;
  EXPECT_TRUE(are_close(backend_outputs(network, plain, inputs), expected, tolerance)) << "plain";

  const int64_t threads = dice.between(2, 4);
  std::vector<Plan> plans;
  for (const cpu::KernelSet& set : sets) {
    const auto [outputs, plan] = checked_run(network, inputs, set, threads);
    EXPECT_TRUE(are_close(outputs, expected, tolerance)) << set.name;
    plans.push_back(plan);
  }
  return plans;
}

std::vector<std::string> IntegerCase::check_integers(const Map& y, double error) {
  model.output(y.name);
  const std::vector<Plan> plans = check(error);
  for (const Plan& plan : plans) {
    for (const Plan::Step& step : plan.steps) {
      EXPECT_TRUE(step.flops == 0 || step.type == "int8") << step.operation << " is " << step.type;
    }
    EXPECT_EQ(kernels_of(plan), kernels_of(plans[0]));
  }
  return kernels_of(plans[0]);
}

}  // namespace infer::test
