#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <variant>

#include "cuda/kernels/arrays.h"
#include "cuda/kernels/layouts.h"
#include "cuda/kernels/reductions.h"
#include "cuda/kernels/windows.h"

namespace infer::cuda {

// clang-format off
template <typename... T>
using KernelsOf = std::variant<
    Intake<std::uint8_t, T, false>..., Intake<std::uint8_t, T, true>...,
    Intake<float, T, false>..., Intake<float, T, true>...,
    Outlet, Watch<1>, Watch<widest<Half>>,
    Stage<T, 1>..., Stage<T, widest<T>>...,
    Unstage<float, 1>, Unstage<float, widest<float>>,
    Depthwise<T, 1>..., Depthwise<T, widest<T>>...,
    Depthwise<T, widest<T>, 3>..., Depthwise<T, widest<T>, 3, 4, 1>..., Depthwise<T, widest<T>, 3, 2, 2>...,
    Depthwise<T, widest<T>, 5>..., Depthwise<T, widest<T>, 5, 4, 1>..., Depthwise<T, widest<T>, 5, 2, 2>...,
    Pool<T, 1, Sum>..., Pool<T, widest<T>, Sum>..., Pool<T, widest<T>, Sum, 3>...,
    Pool<T, 1, Largest>..., Pool<T, widest<T>, Largest>..., Pool<T, widest<T>, Largest, 3>...,
    Reduce<T, 1, Sum>..., Reduce<T, widest<T>, Sum>...,
    Reduce<T, 1, Largest>..., Reduce<T, widest<T>, Largest>...,
    Standardize<T, 1>..., Standardize<T, widest<T>>...,
    Epilogue<T, 1>..., Epilogue<T, widest<T>>...,
    Combine<T, 1>..., Combine<T, widest<T>>...,
    Copy<T, 1>..., Copy<T, widest<T>>...,
    Resample<T, 1>..., Resample<T, widest<T>>...,
    SoftmaxLines<T>..., Inhibit<T>...>;
// clang-format on

/// Every kernel that the module holds.
using Kernel = KernelsOf<float, Half>;

template <typename Body, typename = void>
inline constexpr bool has_team = false;
template <typename Body>
inline constexpr bool has_team<Body, std::void_t<decltype(Body::team)>> = true;

cudaError_t launch(const Kernel& kernel, cudaStream_t stream);

}  // namespace infer::cuda
