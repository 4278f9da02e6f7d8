#pragma once

#include <memory>

#include "engine/backend/backend.h"
#include "engine/backend/vault.h"
#include "engine/cpu/instruction_sets.h"
#include "infer/model.h"

namespace infer::cpu {

/// A back end that runs every schedule. `kernel_set` is one of supported_kernel_sets(). `vault`
/// is where the schedules' stand-ins come from, if they have any, and must outlive it.
std::unique_ptr<Backend> make_backend(const KernelSet& kernel_set, Kernels choice,
                                      const ThreadPool& pool, Precision precision = Precision::fp32,
                                      Vault* vault = nullptr);

}  // namespace infer::cpu
