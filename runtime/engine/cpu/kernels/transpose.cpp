// Transposing: for weights on their way into panels, and for pictures that come plane by plane.
#include "engine/cpu/kernels/packet.h"

namespace infer::cpu::INFER_ISA {
namespace {

/// With `Rows` known, the compiler makes shuffles of this.
template <int Rows>
void interleave(int64_t columns, Strided<const float> from, float* __restrict to) {
  for (int64_t j = 0; j < columns; ++j) {
    for (int i = 0; i < Rows; ++i) to[j * Rows + i] = from.data[i * from.stride + j];
  }
}

}  // namespace

[[INFER_FLATTEN]] void transpose(int64_t rows, int64_t columns, Strided<const float> from,
                                 Strided<float> to) {
  // The two halves of a channel shuffle, and the colours of a picture.
  if (rows == 2 && to.stride == 2) return interleave<2>(columns, from, to.data);
  if (rows == 3 && to.stride == 3) return interleave<3>(columns, from, to.data);

  const int64_t whole_rows = rows / lanes * lanes;
  const int64_t whole_columns = columns / lanes * lanes;
  for (int64_t i = 0; i < whole_rows; i += lanes) {
    for (int64_t j = 0; j < whole_columns; j += lanes) {
      Square square;
      unrolled<lanes>(
          [&](int k) { square.packet[k] = load(from.data + (i + k) * from.stride + j); });
      transpose(square);
      unrolled<lanes>([&](int k) { store(to.data + (j + k) * to.stride + i, square.packet[k]); });
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      to.data[j * to.stride + i] = from.data[i * from.stride + j];
    }
  }
}

}  // namespace infer::cpu::INFER_ISA
