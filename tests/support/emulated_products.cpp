#include "support/emulated_products.h"

#include <array>

#include "engine/cpu/kernels/dense.h"
#include "engine/cpu/kernels/dots.h"

namespace infer::test::emulated {
namespace {

namespace isa = cpu::INFER_ISA;
using cpu::Element;
using isa::Vector;

template <typename T>
auto elements_of(Vector vector) {
  return __builtin_bit_cast(std::array<T, isa::lanes * sizeof(float) / sizeof(T)>, vector);
}

// A call for each product is slow to run, but spares the compiler hundreds of copies.

template <int Centre, bool Saturates>
struct ByteDot : isa::Dot<Element::byte> {
  static constexpr int centre = Centre;
  static constexpr bool saturates = Saturates;

  [[gnu::noinline]] static Vector add(Vector input, Vector weights, Vector sum) {
    const auto x = elements_of<std::uint8_t>(input);
    const auto w = elements_of<std::int8_t>(weights);
    auto sums = elements_of<std::uint32_t>(sum);  // They wrap, as a register does.
    for (std::size_t i = 0; i < x.size(); i += 2) {
      const int pair = (x[i] - centre) * w[i] + (x[i + 1] - centre) * w[i + 1];
      sums[i / 4] += saturates ? std::clamp(pair, INT16_MIN, INT16_MAX) : pair;
    }
    return __builtin_bit_cast(Vector, sums);
  }
};

}  // namespace

constinit const cpu::ProductKernels bytes = isa::direct_products_on<ByteDot<0, false>>("emulated");
constinit const cpu::ProductKernels paired_bytes =
    isa::direct_products_on<ByteDot<0, true>>("paired");
constinit const cpu::ProductKernels centred_bytes =
    isa::direct_products_on<ByteDot<128, false>>("centred");

}  // namespace infer::test::emulated
