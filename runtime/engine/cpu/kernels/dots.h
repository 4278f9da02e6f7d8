// The one operation in which the products of each element type differ: it multiplies the elements
// in a word of input by those in a word of weights, and adds them all to that lane's sum.
//
// The extensions are written in assembly, so that each needs no compilation of its own.
#pragma once

#include "engine/cpu/kernels/narrow.h"

namespace infer::cpu::INFER_ISA {

/// See ProductKernels for the members.
template <Element Kind, Feature Needed = set_feature>
struct Dot {
  static constexpr Element element = Kind;
  static constexpr Feature feature = Needed;
  static constexpr double vectors_a_cycle = 2;
  static constexpr int centre = 0;
  static constexpr bool saturates = false;
};

struct FloatDot : Dot<Element::float32> {
  static Vector add(Vector input, Vector weights, Vector sum) {
#if defined(__AVX2__)
    // Given the choice of three forms, GCC moves the sums about until one of them spills.
    asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(input), "v"(weights));
    return sum;
#else
    return fused(input, weights, sum);
#endif
  }
};

#if defined(__AVX2__)

/// Sums each pair of products in 16 bits first, which packing keeps from saturating.
struct PairedByteDot : Dot<Element::byte> {
  static constexpr double vectors_a_cycle = lanes == 16 ? 2.0 / 3 : 1;
  static constexpr bool saturates = true;

  static Vector add(Vector input, Vector weights, Vector sum) {
    // With AVX2 the tile leaves no register for the vector of ones. The `asm` gets its address in a
    // register, since a memory operand would make GCC keep every dead store before it.
    static constexpr Words ones = Words{} + 0x10001;
    Vector products;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd (%4), %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(input), "v"(weights), "r"(&ones));
    return sum;
  }
};

#if defined(__AVX512F__)
inline constexpr Feature vnni = Feature::avx512_vnni;
#define INFER_VNNI(instruction) instruction
#else
inline constexpr Feature vnni = Feature::avx_vnni;
#define INFER_VNNI(instruction) "%{vex%} " instruction
#endif

struct ByteDot : Dot<Element::byte, vnni> {
  static Vector add(Vector input, Vector weights, Vector sum) {
    asm(INFER_VNNI("vpdpbusd %2, %1, %0") : "+v"(sum) : "v"(input), "v"(weights));
    return sum;
  }
};

/// Needs two instructions, a product and a sum. At 512 bits, Intel's cores have only two ports for
/// both.
struct PairedInt16Dot : Dot<Element::int16> {
  static constexpr double vectors_a_cycle = lanes == 16 ? 1 : 1.5;

  static Vector add(Vector input, Vector weights, Vector sum) {
    Vector products;
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum), "=&v"(products)
        : "v"(input), "v"(weights));
    return sum;
  }

  /// Both products come before the sums, and one of them takes the input's register.
  /// Operands of an `asm` must be locals: a reference would keep the whole tile in memory.
  static void add_two(Vector input, const Vector (&weights)[2], Vector* sums) {
    const Vector left = weights[0];
    const Vector right = weights[1];
    Vector first = sums[0];
    Vector second = sums[1];
    Vector products;
    asm("vpmaddwd %4, %2, %3\n\tvpmaddwd %5, %2, %2\n\tvpaddd %3, %0, %0\n\tvpaddd %2, %1, %1"
        : "+v"(first), "+v"(second), "+&v"(input), "=&v"(products)
        : "v"(left), "v"(right));
    sums[0] = first;
    sums[1] = second;
  }
};

struct Int16Dot : Dot<Element::int16, vnni> {
  static Vector add(Vector input, Vector weights, Vector sum) {
    asm(INFER_VNNI("vpdpwssd %2, %1, %0") : "+v"(sum) : "v"(input), "v"(weights));
    return sum;
  }
};

#endif
#if defined(__aarch64__)

/// NEON has no product of unsigned by signed bytes, so the input's top bits are flipped.
struct ByteDot : Dot<Element::byte, Feature::dot_product> {
  static constexpr int centre = 128;

  static Vector add(Vector input, Vector weights, Vector sum) {
    asm(".arch armv8.2-a+dotprod\n\tsdot %0.4s, %1.16b, %2.16b"
        : "+w"(sum)
        : "w"(veorq_u8(vreinterpretq_u8_f32(input), vdupq_n_u8(centre))), "w"(weights));
    return sum;
  }
};

#endif

}  // namespace infer::cpu::INFER_ISA
