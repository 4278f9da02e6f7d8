// The driver's modules and launches. A kernel runs its body for every thread of its grid.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "cuda/kernels/kernel.h"
#include "support/simulated_gpu/arrays.h"

using namespace infer::test::simulated;
using namespace infer::cuda;

namespace {

struct Module {};

/// One lane's part in one `mma`.
struct Issue {
  float* sums;
  Fragments fragments;
};

/// Appends the elements of two words, as tensor cores read them.
template <typename T>
void append(std::vector<float>& line, const unsigned (&words)[2]) {
  for (const T element : std::bit_cast<std::array<T, 8 / sizeof(T)>>(words)) {
    line.push_back(std::is_same_v<T, Half> ? float(element) : to_tf32(element));
  }
}

/// The `mma` that all lanes of a warp have issued as their `index`th.
template <typename T>
void multiply_in_warp(const std::array<std::vector<Issue>, warp_size>& issues, std::size_t index) {
  std::vector<float> upper;
  std::vector<float> lower;
  std::vector<float> columns;
  for (const auto& lane : issues) {
    require(lane.size() == issues[0].size(), "all lanes must come to every mma");
    append<T>(upper, lane[index].fragments.upper);
    append<T>(lower, lane[index].fragments.lower);
    append<T>(columns, lane[index].fragments.column);
  }
  const std::size_t depth = columns.size() / 8;
  for (std::size_t lane = 0; lane < warp_size; ++lane) {
    for (std::size_t i = 0; i < 4; ++i) {
      const float* row = &(i < 2 ? upper : lower)[lane / 4 * depth];
      issues[lane][index].sums[i] += dot(row, &columns[(lane % 4 * 2 + i % 2) * depth], depth);
    }
  }
}

/// A lane never reads its sums while it multiplies, so a warp's products can wait for all lanes.
template <IsTiled Body>
void run_block(const Body& body, int first_thread, std::size_t shared_bytes) {
  std::vector<typename Body::Lane> lanes;
  lanes.reserve(body.block_threads);
  std::vector<float> shared(shared_bytes / sizeof(float), NAN);
  while (std::ssize(lanes) < body.block_threads) {
    std::array<std::vector<Issue>, warp_size> issues;
    for (auto& issued : issues) {
      const auto in_block = static_cast<int>(lanes.size());
      body.accumulate(lanes.emplace_back(body.lane_of(first_thread + in_block, in_block)),
                      [&](float* sums, const Fragments& of) {
                        issued.push_back({sums, of});
                      });
    }
    for (std::size_t i = 0; i < issues[0].size(); ++i) {
      multiply_in_warp<typename Body::Element>(issues, i);
    }
  }
  for (const auto& lane : lanes) body.deposit(lane, shared.data());
  for (const auto& lane : lanes) body.finish(lane, shared.data());
}

template <typename Body>
constexpr bool is_outlet = requires {
  &Body::host_alarm;
};

/// Backwards, since no kernel may count on an order.
template <typename Body>
void launch(Machine& machine, const CUlaunchConfig& grid, const void* argument) {
  const Body& body = *static_cast<const Body*>(argument);
  const auto block = static_cast<int>(grid.blockDimX);
  require(body.threads > 0 && std::size_t{grid.gridDimX} * block >= std::size_t(body.threads),
          "the grid must cover the work");
  require(block % 32 == 0 && block <= largest_block<Body> && grid.sharedMemBytes <= 48U << 10U,
          "a block must be of whole warps, and within its limits");
  if constexpr (HasTeam<Body>) {
    const int size = body.team.size();
    require(size <= 32 ? body.team.members == 1 || body.threads % 32 == 0
                       : size == block && body.threads % block == 0,
            "no thread may miss a shuffle or a barrier");
  } else if constexpr (IsTiled<Body>) {
    require(body.threads % block == 0, "no thread may miss a barrier");
    require(machine.setting("architecture", 90) >= first_with_mma<typename Body::Element>,
            "the GPU must have such tensor cores");
  }
  const Work work = [&machine, body, block, shared_bytes = grid.sharedMemBytes] {
    machine.enter(KernelName<Body>::value);
    if constexpr (IsTiled<Body>) {
      for (int first = body.threads; (first -= block) >= 0;) run_block(body, first, shared_bytes);
    } else {
      for (int thread = body.threads - 1; thread >= 0; --thread) body(thread);
    }
  };
  Stream& stream = object_of<Stream>(grid.hStream);
  const double cost = IsTiled<Body> ? machine.setting("tiles_cost", 30) : 1;
  machine.compute(stream, machine.setting(KernelName<Body>::value + std::string("_cost"), cost),
                  is_outlet<Body> ? [] {} : work);
  if (is_outlet<Body>) machine.submit(stream, work);  // It resets the alarm, after tuning too.
}

struct Function {
  const char* name;
  void (*launch)(Machine& machine, const CUlaunchConfig& grid, const void* argument);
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

SIMULATED CUresult cuFuncGetAttribute(int* value, CUfunction_attribute name, CUfunction) {
  require(name == CU_FUNC_ATTRIBUTE_PTX_VERSION, "only a kernel's architecture is simulated");
  return call<CUresult>(__func__, [&](Machine& machine) {
    *value = static_cast<int>(machine.setting("architecture", 90));
  });
}

SIMULATED CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) {
  return call<CUresult>(__func__, [](Machine&) {});
}

SIMULATED CUresult cuLaunchKernelEx(const CUlaunchConfig* grid, CUfunction function,
                                    void** arguments, void** /*extra*/) {
  return call<CUresult>(__func__, [&](Machine& machine) {
    require(grid->numAttrs == 0 || (machine.setting("architecture", 90) >= 90 &&
                                    machine.setting("driver", CUDA_VERSION) >= 12030),
            "kernels may overlap only where they can wait for each other");
    reinterpret_cast<Function*>(function)->launch(machine, *grid, arguments[0]);
  });
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
