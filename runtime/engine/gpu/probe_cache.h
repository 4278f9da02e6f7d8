// Sparing a start the probe, by remembering what it found.
#pragma once

#include "engine/gpu/cache.h"
#include "engine/gpu/probe.h"

namespace infer::gpu {

enum class Failures {
  remembered,  ///< A recent failure stands, since the CPU can answer at once.
  tried_again,
};

/// Throws the probe's fault. What it finds is kept in the cache, and stands until the driver, a
/// card or a library changes, or anything that decides which libraries are loaded.
void require_passed_probe(const Options& options, Cache& cache, const Subject& subject,
                          Failures failures);

/// For one who has seen the probe pass.
void forget_failure(const Options& options, Cache& cache, const Subject& subject);

}  // namespace infer::gpu
