#pragma once

#include "engine/compiler.h"
#include "infer/model.h"

namespace infer {

/// Runs two plans of `graph` on one seeded input, and throws a lasting gpu::Fault unless they agree
/// as well as the precision lets them. Returns the largest difference, as a share of the largest
/// output.
double verify(const Graph& graph, const CompiledPlan& on_gpu, const CompiledPlan& on_cpu,
              Precision precision);

}  // namespace infer
