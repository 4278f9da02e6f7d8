// Caches the probe's result, so that a later start can skip the probe.
#pragma once

#include "engine/gpu/cache.h"
#include "engine/gpu/probe.h"

namespace infer::gpu {

enum class Failures {
  remembered,  ///< A recent failure is rethrown without probing, so the CPU answers at once.
  tried_again,
};

/// Runs the probe unless its result is cached, and throws its fault, if any. A cached success holds
/// until the driver, a card, a library or the library search path changes.
void require_passed_probe(const Options& options, Cache& cache, const Subject& subject,
                          Failures failures);

/// Erases a cached failure. For a caller that has seen the probe pass.
void forget_failure(const Options& options, Cache& cache, const Subject& subject);

}  // namespace infer::gpu
