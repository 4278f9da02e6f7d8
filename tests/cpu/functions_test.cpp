// The general kernels' arithmetic against the C library's in double precision.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>

#include "engine/cpu/instruction_sets.h"

namespace infer::test {
namespace {

using Kind = Activation::Kind;

/// Within `ulps` of the exact value, or of `floor` if that is larger.
testing::AssertionResult is_near(float actual, double exact, double ulps, double floor = 1e-28) {
  const auto rounded = static_cast<float>(exact);
  const double bound =
      ulps * std::numeric_limits<float>::epsilon() * std::max(std::abs(exact), floor);
  if (actual == rounded || (std::isnan(actual) && std::isnan(exact)) ||
      (std::isfinite(rounded) && std::abs(actual - exact) <= bound)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << actual << " is not " << exact;
}

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

TEST(Functions, AreRightToAFewUnitsInTheLastPlace) {
  struct Function {
    Activation activation;
    std::function<double(double)> exact;
    double floor = 1e-28;
  };
  const Function functions[] = {
      {{Kind::exp}, [](double x) { return std::exp(x); }},
      {{Kind::sqrt}, [](double x) { return std::sqrt(x); }},
      {{Kind::erf}, [](double x) { return std::erf(x); }},
      {{Kind::softplus}, softplus},
      {{Kind::mish}, [](double x) { return x * std::tanh(softplus(x)); }},
      {{Kind::elu, 1.5F, 2}, [](double x) { return 2 * (x < 0 ? 1.5 * std::expm1(x) : x); }},
      // ONNX defines these two by 1 plus a number near -1, so their left tails are only as
      // precise as 1 is.
      {{Kind::gelu}, [](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); }, 1},
      {{Kind::gelu_tanh},
       [](double x) {
         const double u = std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
         return x / 2 * (1 + std::tanh(u));
       },
       1}};
  std::vector<float> inputs{0, NAN, INFINITY, -INFINITY, 88.7F, 88.8F, 1e30F, -1e30F};
  for (int step = -1500; step < 700; ++step) {
    const float x = std::pow(1.01F, static_cast<float>(step));
    inputs.insert(inputs.end(), {x, -x});
  }
  inputs.push_back(1);  // Leaves a part of a vector.
  std::vector<float> outputs(inputs.size());
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    for (const auto& [activation, exact, floor] : functions) {
      set.general.activate(activation, std::ssize(inputs), inputs.data(), outputs.data());
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        ASSERT_TRUE(is_near(outputs[i], exact(inputs[i]), 4, floor))
            << "kind " << static_cast<int>(activation.kind) << " at " << inputs[i] << " on "
            << set.name;
      }
    }
  }
}

TEST(Functions, RoundingGoesToTheEvenLevelAndSaturates) {
  std::vector<float> inputs{NAN, INFINITY, -INFINITY, 1e30F, -1e30F};
  for (int eighths = -600; eighths <= 600; ++eighths) {
    inputs.push_back(static_cast<float>(eighths) / 8);
  }
  std::vector<float> outputs(inputs.size());
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    for (const auto& [scale, lowest] : {std::pair{0.25F, 0.0F}, {0.25F, -255.0F}, {0.3F, -77.0F}}) {
      set.general.activate({Kind::round, scale, lowest}, std::ssize(inputs), inputs.data(),
                           outputs.data());
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const float level = std::clamp(std::rint(inputs[i] / scale), lowest, lowest + 255);
        ASSERT_TRUE(is_near(outputs[i], level * scale, 0)) << inputs[i] << " on " << set.name;
      }
    }
  }
}

TEST(Functions, OfTwoNumbersMeetEveryPairOfSpecialValues) {
  const std::pair<Operation, std::function<double(double, double)>> operations[] = {
      {Operation::maximum, [](double a, double b) { return a > b || std::isnan(a) ? a : b; }},
      {Operation::minimum, [](double a, double b) { return a < b || std::isnan(a) ? a : b; }},
      {Operation::power, [](double a, double b) { return std::pow(a, b); }},
      {Operation::prelu, [](double a, double b) { return a < 0 ? a * b : a; }}};
  const std::vector<float> values{0,    1,  -1,    2,     -2,  3,        -3,       0.5F,
                                  -.5F, 41, 1e-3F, 1e20F, NAN, INFINITY, -INFINITY};
  std::vector<float> outputs(values.size());
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    for (const auto& [operation, exact] : operations) {
      for (const float b : values) {
        set.general.combine(operation, 1, std::ssize(values), {values.data(), {0, 1}}, {&b, {}},
                            outputs.data());
        for (std::size_t i = 0; i < values.size(); ++i) {
          EXPECT_TRUE(is_near(outputs[i], exact(values[i], b), 4))
              << "operation " << static_cast<int>(operation) << " of " << values[i] << " and " << b
              << " on " << set.name;
        }
      }
    }
  }
}

TEST(Functions, ReductionsKeepANaNWhereverItLies) {
  using cpu::Fold;
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    for (std::size_t place = 0; place < 45; ++place) {
      std::vector<float> values(45, 1);
      values[place] = NAN;
      for (const Fold fold : {Fold::sum, Fold::sum_of_squares, Fold::maximum, Fold::minimum}) {
        EXPECT_TRUE(std::isnan(set.general.reduce(fold, 45, values.data()))) << place;
      }
    }
  }
}

}  // namespace
}  // namespace infer::test
