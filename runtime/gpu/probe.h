// Trying the GPU stack in a child process, where an abort or a hang does no harm.
#pragma once

#include <optional>
#include <variant>
#include <vector>

#include "gpu/fault.h"
#include "gpu/module.h"
#include "infer/doctor.h"

namespace infer::gpu {

/// What to try: the GPU that would be chosen, the one with a number, or planning for a profile.
using Subject = std::variant<std::optional<int>, Profile>;

struct ProbeReport {
  std::vector<Check> checks;  ///< One for each link, in order.
  std::optional<Fault> fault{};
  std::vector<std::filesystem::path> files{};  ///< All that the child loaded.
};

/// On a host without a driver, it starts no process and loads nothing.
ProbeReport probe(const Options& options, const Subject& subject);

/// Throws the probe's fault. A success is kept in the cache, and stands until a file that the child
/// loaded changes, or anything that decides which files those are.
void require_sound_stack(const Options& options, Cache& cache, const Subject& subject);

}  // namespace infer::gpu
