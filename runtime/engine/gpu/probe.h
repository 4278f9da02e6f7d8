// Trying the GPU stack in a child process, where an abort or a hang does no harm.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "engine/gpu/fault.h"
#include "engine/gpu/module.h"
#include "infer/doctor.h"

namespace infer::gpu {

/// What to try: the GPU that would be chosen, the one with a number, or planning for a profile.
using Subject = std::variant<std::optional<int>, Profile>;

struct ProbeReport {
  std::vector<Check> checks;  ///< One for each link, in order.
  std::optional<Fault> fault{};
  bool has_hung = false;
  std::vector<std::filesystem::path> files{};  ///< All that the child loaded.
};

/// On a host without a driver, it starts no process and loads nothing.
ProbeReport probe(const Options& options, const Subject& subject);

/// Throws an absent fault if the subject needs a driver and the host has none.
void require_driver(const Subject& subject);

/// As the child is told it.
std::string gpu_argument(const Subject& subject);

}  // namespace infer::gpu
