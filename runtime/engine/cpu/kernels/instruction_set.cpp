#include "engine/cpu/kernels/isa.h"

namespace infer::cpu::INFER_ISA {

#if defined(__AVX512F__)
using avx2::general_kernels;  // They take the longest to compile, and little of a run.
#else
constinit const GeneralKernels general_kernels{multiply_add,   copy,     combine, accumulate,
                                               reduce,         activate, softmax, normalize,
                                               local_response, resample, widen};
#endif

namespace {

constinit const TunedKernels tuned{lanes,
                                   depthwise,
                                   pool,
                                   convert,
                                   rescale,
                                   exponentials,
                                   look_up,
                                   scale,
                                   transpose,
                                   blend,
                                   interpolate_inside,
                                   winograd_weights,
                                   winograd_inputs,
                                   winograd_outputs};

constexpr const ProductKernels* products[] = {
#if defined(__AVX2__)
    &int16_products, &paired_int16_products, &byte_products, &paired_byte_products,
#elif defined(__aarch64__)
    &byte_products,
#endif
    &float_products};

}  // namespace

constinit const InstructionSet instruction_set{set_feature, tuned, general_kernels, products};

}  // namespace infer::cpu::INFER_ISA
