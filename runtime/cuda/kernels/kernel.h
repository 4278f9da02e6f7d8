#pragma once

#include <cuda_runtime_api.h>

#include <variant>

#include "cuda/kernels/arrays.h"
#include "cuda/kernels/reductions.h"
#include "cuda/kernels/windows.h"

namespace infer::cuda {

template <typename... T>
using KernelsOf =
    std::variant<Convert<float, Half>, Convert<Half, float>, Depthwise<T, 1>...,
                 Depthwise<T, widest<T>>..., Depthwise<T, widest<T>, 3, 1>...,
                 Depthwise<T, widest<T>, 3, 2>..., Depthwise<T, widest<T>, 5, 1>...,
                 Depthwise<T, widest<T>, 5, 2>..., Pool<T, 1, 1>..., Pool<T, widest<T>, 1>...,
                 Pool<T, widest<T>, warp_size>..., Epilogue<T, 1>..., Epilogue<T, widest<T>>...,
                 Combine<T, 1>..., Combine<T, widest<T>>..., Copy<T, 1>..., Copy<T, widest<T>>...,
                 Resample<T, 1>..., Resample<T, widest<T>>..., SoftmaxLines<T>..., Reduce<T>...,
                 Standardize<T>..., Inhibit<T>...>;

/// Every kernel that the module holds.
using Kernel = KernelsOf<float, Half>;

cudaError_t launch(const Kernel& kernel, cudaStream_t stream);

}  // namespace infer::cuda
