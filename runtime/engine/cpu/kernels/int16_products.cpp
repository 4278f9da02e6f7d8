#include "engine/cpu/kernels/dots.h"
#include "engine/cpu/kernels/product.h"

namespace infer::cpu::INFER_ISA {
#if defined(__AVX2__)
namespace {

template <typename Dot>
constexpr ProductKernels int16_products_on(const char* name) noexcept {
  ProductKernels kernels = products_on<Dot>(name);
  kernels.equalize = equalize;
  kernels.pack = pack_int16;
  kernels.stage = stage_int16;
  kernels.exact_winograd = &exact_winograd;
  return kernels;
}

}  // namespace

constinit const ProductKernels paired_int16_products =
    int16_products_on<PairedInt16Dot>(INFER_ISA_NAME);
constinit const ProductKernels int16_products = int16_products_on<Int16Dot>(INFER_ISA_NAME "+vnni");

#endif
}  // namespace infer::cpu::INFER_ISA
