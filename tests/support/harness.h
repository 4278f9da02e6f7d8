// Running a model inside the library, with and without its optimisations.
#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/backend/backend.h"
#include "engine/onnx/import.h"
#include "support/model_builder.h"

namespace infer::test {

Network import_model(const ModelBuilder& model);

/// Seeded float32 inputs for a network whose shapes are all fixed.
std::vector<Tensor> random_inputs(const Network& network);

/// The plain evaluation of each node as it was imported: no rewrite and no kernel takes part.
std::vector<Tensor> reference_outputs(const Network& network, std::span<const Tensor> inputs);

/// The schedule that `backend` would be given.
Schedule optimized_schedule(const Network& network, const Backend& backend,
                            std::span<const Tensor> inputs);

/// Runs the optimised network. Fails the test if anything is written around an output.
std::vector<Tensor> backend_outputs(const Network& network, Backend& backend,
                                    std::span<const Tensor> inputs);

struct NamedBackend {
  std::string name;
  std::shared_ptr<Backend> backend;
  double least_tolerance = 0;  ///< What a precision below fp32 costs.
};

/// The GPU that is preloaded or installed. With INFER_TEST_GPU_BLOCKS=apart, each tensor has an
/// allocation of its own.
std::shared_ptr<Backend> open_test_gpu(Precision precision, const std::filesystem::path& cache);

/// Every instruction set that this host runs, with tuned and with Eigen kernels. The first is the
/// default. Their thread counts differ, so that work is cut up in several ways.
/// With INFER_TEST_GPU set to fp32, tf32 or fp16, the default and the GPU in that precision.
std::vector<NamedBackend> all_backends();

/// Whether types are equal and elements within `tolerance` of the largest finite expected one, or
/// of 1 if that is larger. NaNs and infinities must be matched exactly.
testing::AssertionResult are_close(std::span<const Tensor> actual, std::span<const Tensor> expected,
                                   double tolerance);

/// The rounding that float32 gathers over a sum of `terms` products.
double tolerance_for(int64_t terms);

/// Expects each of `backends` to give `expected`, but for the GPU in a case of cuda/refusals.inc.
void expect_outputs(const Network& network, std::span<const Tensor> inputs,
                    std::span<const Tensor> expected, std::span<const NamedBackend> backends,
                    double tolerance);

/// Expects each of `backends` to agree with the reference on random inputs.
void expect_matches_reference(const ModelBuilder& model, std::span<const NamedBackend> backends,
                              double tolerance);

}  // namespace infer::test
