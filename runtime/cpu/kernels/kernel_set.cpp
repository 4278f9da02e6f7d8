#include "cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

#if defined(__AVX512F__)
using avx2::general_kernels;  // They take the longest to compile, and little of a run.
#else
constinit const GeneralKernels general_kernels{multiply_add,   copy,     combine, accumulate,
                                               reduce,         activate, softmax, normalize,
                                               local_response, resample, widen};
#endif

constinit const KernelSet kernel_set{
    .name = INFER_ISA_NAME,
    .tuned = {lanes, tile_pixels, tile_channels, product, dense, depthwise, pool, scale, transpose,
              winograd_weights, winograd_inputs, winograd_outputs},
    .general = general_kernels,
};

}  // namespace infer::cpu::INFER_ISA
