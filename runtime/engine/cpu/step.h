// Lowering: from a task to a function that shares kernel calls out among threads.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>

#include "base/worker_pool.h"
#include "engine/backend/schedule.h"
#include "engine/cpu/chains.h"
#include "engine/cpu/kernels/kernels.h"
#include "engine/cpu/packing.h"

namespace infer::cpu {

inline constexpr int64_t float_bytes = sizeof(float);

/// The header of a worker's scratch memory, in a step whose parts can reuse what an earlier part
/// left there, such as a staged block of the input. The reusable data follows the header.
struct alignas(Buffer::alignment) Memo {
  int64_t last = -1;  ///< The step's own number for the data that follows, or -1.

  [[nodiscard]] float* floats() { return reinterpret_cast<float*>(this + 1); }
  [[nodiscard]] std::byte* bytes() { return reinterpret_cast<std::byte*>(this + 1); }
};

/// What a step gets in one run: its operands, the threads, and scratch memory. Each worker has
/// `Step::scratch_bytes` to itself, and all of them share `Step::shared_bytes`. Both are aligned to
/// a cache line, and keep nothing from one step to the next.
struct Frame : Operands {
  Team& team;
  std::byte* scratch_memory;
  int64_t scratch_stride;
  std::byte* shared_memory;

  template <typename T>
  [[nodiscard]] T* scratch(int worker) const {
    return reinterpret_cast<T*>(scratch_memory + worker * scratch_stride);
  }

  /// Gives each worker a blank Memo.
  void forget(int workers) const {
    for (int worker = 0; worker < workers; ++worker) *scratch<Memo>(worker) = {};
  }
};

struct Step {
  std::string kernel;
  std::function<void(const Frame&)> run;
  int64_t scratch_bytes = 0;  ///< For each worker.
  std::size_t tasks = 1;      ///< The tasks of its chain that it runs. See chained_input().
  const ProductKernels* products = nullptr;  ///< Its arithmetic, if it multiplies.
  int64_t shared_bytes = 0;                  ///< Scratch memory for all workers together.
};

/// What lowering may draw on. A step keeps a reference to `kernels` only.
struct Lowering {
  const KernelSet& kernels;
  int threads;
  FilterCache& filters;
  bool may_round;
  bool is_tuned = true;  ///< False for Kernels::eigen.

  /// The arithmetics that this plan may use for floats. Floats themselves come first.
  [[nodiscard]] std::vector<const ProductKernels*> products_for_floats() const {
    std::vector products{kernels.products_for(Element::float32)};
    std::ranges::copy_if(
        kernels.products, std::back_inserter(products),
        [&](const ProductKernels* each) { return may_round && each->stage != nullptr; });
    return products;
  }

  /// The number of parts into which to cut `count` items that take about `cost` vector operations
  /// in all. Several parts for each thread even out the threads' speeds, but a part must take
  /// longer than handing it to a thread does.
  [[nodiscard]] int64_t parts(int64_t count, int64_t cost) const {
    constexpr int64_t parts_per_thread = 4;
    constexpr int64_t least_cost = 4096;
    const int64_t most = threads > 1 ? threads * parts_per_thread : 1;
    return std::max<int64_t>(1, std::min({most, count, cost / least_cost}));
  }
};

/// The most tasks that one step runs.
inline constexpr std::size_t max_step_tasks = 4;

/// The step for one or more of the first tasks of `chain`: on a tuned kernel if any takes them, and
/// otherwise lower_general() of the first.
Step lower(Chain chain, const Lowering& lowering);

/// A step on the general Eigen kernels, or on the plain evaluation for Plain work.
Step lower_general(const Task& task, const Lowering& lowering);

}  // namespace infer::cpu
