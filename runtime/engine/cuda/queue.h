// Work for the GPU, as values that can be listed, timed and captured.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "engine/cuda/status.h"

namespace infer::cuda {

class Launcher;

/// Where work is put, and the addresses that differ between the runs of one program.
struct Queue {
  CUstream stream = nullptr;
  cudnnHandle_t cudnn = nullptr;
  cublasLtHandle_t cublas = nullptr;
  Launcher* launcher = nullptr;
  void* workspace = nullptr;
  const std::byte* inputs = nullptr;  ///< The raw inputs, each at Arena::input_offset().
  std::byte* outputs = nullptr;       ///< In host memory, at Arena::output_offset().
};

/// Starts work, and does not wait for it.
using Enqueue = std::function<void(const Queue&)>;

/// One kernel of ours, or one call of a library.
struct Launch {
  Enqueue enqueue;
  /// The names under which a plan lists a helper launch. Both are empty for a step's main work.
  std::string_view operation{};
  std::string_view kernel{};
};

/// Launches that run one after another.
using Launches = std::vector<Launch>;

inline Launches operator+(Launches first, const Launches& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline Launches assisting(std::string_view operation, std::string_view kernel, Launches launches) {
  for (Launch& launch : launches) launch = {std::move(launch.enqueue), operation, kernel};
  return launches;
}

inline Enqueue in_sequence(Launches launches) {
  return [launches = std::move(launches)](const Queue& queue) {
    for (const Launch& launch : launches) launch.enqueue(queue);
  };
}

}  // namespace infer::cuda
