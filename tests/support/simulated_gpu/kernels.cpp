// The driver's modules and launches. A kernel runs its body for every thread of its grid.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/cuda/kernels/kernel.h"
#include "support/simulated_gpu/arrays.h"

using namespace infer::test::simulated;
using namespace infer::cuda;

namespace {

struct Module {};

template <typename Body>
constexpr bool is_outlet = requires {
  &Body::host_alarm;
};

/// Backwards, since no kernel may count on an order.
template <typename Body>
void launch(Machine& machine, LaunchShape grid, CUstream queue, const void* argument) {
  const Body& body = *static_cast<const Body*>(argument);
  const auto block = static_cast<int>(grid.block_threads);
  require(body.threads > 0 && std::size_t{grid.blocks} * block >= std::size_t(body.threads),
          "the grid must cover the work");
  require(block % 32 == 0 && block <= largest_block<Body>,
          "a block must be of whole warps, and within its limits");
  if constexpr (HasTeam<Body>) {
    const int size = body.team.size();
    require(size <= 32 ? body.team.members == 1 || body.threads % 32 == 0
                       : size == block && body.threads % block == 0,
            "no thread may miss a shuffle or a barrier");
  }
  const Work work = [&machine, body] {
    machine.enter(KernelName<Body>::value);
    for (int thread = body.threads - 1; thread >= 0; --thread) body(thread);
  };
  auto& stream = object_of<Stream>(queue);
  machine.compute(stream, machine.setting(KernelName<Body>::value + std::string("_cost"), 1),
                  is_outlet<Body> ? [] {} : work);
  if (is_outlet<Body>) machine.submit(stream, work);  // It resets the alarm, after tuning too.
}

struct Function {
  const char* name;
  void (*launch)(Machine& machine, LaunchShape grid, CUstream queue, const void* argument);
};

#define INFER_FUNCTION(name, ...) Function{#name, launch<__VA_ARGS__>},
std::array functions{INFER_KERNELS(INFER_FUNCTION)};

}  // namespace

/// For the tests: the module's kernels that have computed nothing, a line each.
SIMULATED const char* simulated_idle_kernels() {
  static std::string names;
  names.clear();
  for (const Function& function : functions) {
    if (Machine::get().calls(function.name) == 0) names.append(function.name).append("\n");
  }
  return names.c_str();
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

SIMULATED CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  const auto load = [&](Machine& machine) {
    require(std::memcmp(image, "\x50\xED\x55\xBA", 4) == 0, "a module must be a fatbin");
    *module = make_handle<CUmodule>(machine, Module{});
  };
  return call<CUresult>(__func__, load, CUDA_ERROR_OUT_OF_MEMORY);
}

SIMULATED CUresult cuModuleUnload(CUmodule module) {
  destroy<Module>(module);
  return CUDA_SUCCESS;
}

SIMULATED CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return call<CUresult>(__func__, [&](Machine&) {
    object_of<Module>(module);
    auto* found = std::ranges::find(functions, std::string_view(name), &Function::name);
    *function = reinterpret_cast<CUfunction>(found);
    return found != functions.end() ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
  });
}

SIMULATED CUresult cuLaunchKernel(CUfunction function, unsigned blocks, unsigned, unsigned,
                                  unsigned block_threads, unsigned, unsigned, unsigned,
                                  CUstream stream, void** arguments, void**) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    reinterpret_cast<Function*>(function)->launch(machine, {blocks, block_threads}, stream,
                                                  arguments[0]);
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
