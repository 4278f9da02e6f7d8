// Every kernel that the module holds, and the launch grid of each.
#pragma once

#include <cstdint>

#include "engine/cuda/kernels/arrays.h"
#include "engine/cuda/kernels/layouts.h"
#include "engine/cuda/kernels/reductions.h"
#include "engine/cuda/kernels/windows.h"

// Each list calls X(name, Body) for its kernels. The driver finds a kernel by that name.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define INFER_KERNELS_OF_WIDTH(X, T, N, type) \
  X(watch_##type, Watch<T, N>)                \
  X(stage_##type, Stage<T, N>)                \
  X(depthwise_##type, Depthwise<T, N>)        \
  X(mean_pool_##type, Pool<T, N, Sum>)        \
  X(max_pool_##type, Pool<T, N, Largest>)     \
  X(sum_##type, Reduce<T, N, Sum>)            \
  X(maximum_##type, Reduce<T, N, Largest>)    \
  X(standardize_##type, Standardize<T, N>)    \
  X(epilogue_##type, Epilogue<T, N>)          \
  X(combine_##type, Combine<T, N>)            \
  X(copy_##type, Copy<T, N>)                  \
  X(resample_##type, Resample<T, N>)

#define INFER_KERNELS_OF_TYPE(X, T, type)                        \
  INFER_KERNELS_OF_WIDTH(X, T, 1, type)                          \
  INFER_KERNELS_OF_WIDTH(X, T, widest<T>, type##_packs)          \
  X(intake_bytes_##type, Intake<std::uint8_t, T, false>)         \
  X(intake_byte_planes_##type, Intake<std::uint8_t, T, true>)    \
  X(intake_floats_##type, Intake<float, T, false>)               \
  X(intake_float_planes_##type, Intake<float, T, true>)          \
  X(outlet_##type, Outlet<T>)                                    \
  X(depthwise_3x3_##type, Depthwise<T, widest<T>, 3>)            \
  X(depthwise_3x3_by_4_##type, Depthwise<T, widest<T>, 3, 4, 1>) \
  X(depthwise_3x3_by_2_##type, Depthwise<T, widest<T>, 3, 2, 2>) \
  X(depthwise_5x5_##type, Depthwise<T, widest<T>, 5>)            \
  X(depthwise_5x5_by_4_##type, Depthwise<T, widest<T>, 5, 4, 1>) \
  X(depthwise_5x5_by_2_##type, Depthwise<T, widest<T>, 5, 2, 2>) \
  X(mean_pool_3x3_##type, Pool<T, widest<T>, Sum, 3>)            \
  X(max_pool_3x3_##type, Pool<T, widest<T>, Largest, 3>)         \
  X(softmax_##type, SoftmaxLines<T>)                             \
  X(local_response_##type, Inhibit<T>)

#define INFER_KERNELS(X)                \
  INFER_KERNELS_OF_TYPE(X, float, fp32) \
  INFER_KERNELS_OF_TYPE(X, Half, fp16)  \
  X(unstage_fp32, Unstage<float, 1>)    \
  X(unstage_fp32_packs, Unstage<float, widest<float>>)
// NOLINTEND(bugprone-macro-parentheses)

namespace infer::cuda {

template <typename Body>
struct KernelName;

#define INFER_NAME(name, ...)                   \
  template <>                                   \
  struct KernelName<__VA_ARGS__> {              \
    static constexpr const char* value = #name; \
  };
INFER_KERNELS(INFER_NAME)
#undef INFER_NAME

template <typename Body>
concept HasTeam = requires {
  &Body::team;
};

inline constexpr int usual_block = 4 * warp_size;

template <typename Body>
inline constexpr int largest_block = HasTeam<Body> ? Team::most_threads : usual_block;

struct LaunchShape {
  unsigned blocks = 0;
  unsigned block_threads = usual_block;
};

template <typename Body>
LaunchShape shape_of(const Body& body) {
  LaunchShape shape;
  if constexpr (HasTeam<Body>) {
    if (body.team.size() > warp_size) shape.block_threads = body.team.size();
  }
  shape.blocks = (body.threads + shape.block_threads - 1) / shape.block_threads;
  return shape;
}

}  // namespace infer::cuda
