// Trying the GPU stack in a child process, where an abort or a hang does no harm.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/gpu/fault.h"
#include "engine/gpu/module.h"
#include "infer/doctor.h"

namespace infer::gpu {

/// What to probe: a GPU by its ordinal, the default GPU (no ordinal), or a device profile.
using Subject = std::variant<std::optional<int>, Profile>;

struct ProbeReport {
  std::vector<Check> checks;  ///< One for each link (driver, cuDNN and so on), in order.
  std::optional<Fault> fault{};
  bool has_hung = false;
  std::vector<std::filesystem::path> files{};  ///< Every file that the child loaded.
};

/// On a host without a driver, it starts no process and loads nothing.
ProbeReport probe(const Options& options, const Subject& subject);

/// Throws an absent fault if the subject needs a driver and the host has none.
void require_driver(const Subject& subject);

/// The subject as the probe's command-line argument.
std::string gpu_argument(const Subject& subject);

}  // namespace infer::gpu
