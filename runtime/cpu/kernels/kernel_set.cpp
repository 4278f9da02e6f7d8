#include "cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

constinit const KernelSet kernel_set{
    .name = INFER_ISA_NAME,
    .tuned = {lanes, tile_pixels, tile_channels, product, dense, depthwise, pool, scale, transpose,
              winograd_weights, winograd_inputs, winograd_outputs},
    .general = {multiply_add, copy, combine, accumulate, maximize, sum, softmax, activate},
};

}  // namespace infer::cpu::INFER_ISA
