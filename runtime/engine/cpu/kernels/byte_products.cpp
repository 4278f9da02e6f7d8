#include "engine/cpu/kernels/dense.h"
#include "engine/cpu/kernels/dots.h"

namespace infer::cpu::INFER_ISA {

#if defined(__AVX2__)
constinit const ProductKernels paired_byte_products =
    direct_products_on<PairedByteDot>(INFER_ISA_NAME);
constinit const ProductKernels byte_products = direct_products_on<ByteDot>(INFER_ISA_NAME "+vnni");
#elif defined(__aarch64__)
constinit const ProductKernels byte_products = direct_products_on<ByteDot>(INFER_ISA_NAME "+dot");
#endif

}  // namespace infer::cpu::INFER_ISA
