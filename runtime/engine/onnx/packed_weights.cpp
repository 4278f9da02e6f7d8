#include "engine/onnx/packed_weights.h"

#include <array>

#include "base/arithmetic.h"

namespace infer {
namespace {

struct Sizes {
  explicit Sizes(const Call& call)
      : depth(call.node.attribute<int64_t>("K", 0)),
        columns(call.node.attribute<int64_t>("N", 0)),
        block(call.node.attribute<int64_t>("block_size", 0)) {
    require(depth > 0 && columns > 0 && block >= 16 && block <= (1 << 20) && block % 8 == 0,
            "K, N and block_size cannot be {}, {} and {}", depth, columns, block);
    check_size({DataType::float32, {depth, columns}}, call.graph.limits);
  }

  /// The matrix whose elements are `weight(row, column)`.
  template <typename Weight>
  [[nodiscard]] Tensor matrix(const Weight& weight) const {
    Tensor result(DataType::float32, {depth, columns});
    float* next = result.mutable_values<float>().data();
    for (int64_t row = 0; row < depth; ++row) {
      for (int64_t column = 0; column < columns; ++column) *next++ = weight(row, column);
    }
    return result;
  }

  int64_t depth;
  int64_t columns;
  int64_t block;
};

template <typename T>
std::span<const T> elements(const Call& call, std::size_t input, DataType type, int64_t count) {
  const Tensor* tensor = call.graph.constant(call.node.input(input));
  if (tensor == nullptr) refuse("input {} as anything but an initializer", input);
  require(tensor->type() == type && type_of(*tensor).count() == count,
          "input {} must be {} of {}, not {}", input, count, to_string(type),
          type_of(*tensor).text());
  return tensor->values<T>();
}

}  // namespace

Tensor unpack_blocks(const Call& call) {
  const Sizes sizes(call);
  const auto bits = call.node.attribute<int64_t>("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) refuse("{} bits", bits);
  if (call.has(4)) refuse("the input g_idx");
  const int64_t blocks = divide_up(sizes.depth, sizes.block);
  const int64_t column_bytes = blocks * sizes.block * bits / 8;
  const int64_t zero_bytes = divide_up(blocks * bits, 8);
  const auto levels =
      elements<std::uint8_t>(call, 1, DataType::uint8, sizes.columns * column_bytes);
  const auto scales = elements<float>(call, 2, DataType::float32, sizes.columns * blocks);
  std::span<const std::uint8_t> packed_zeros;
  std::span<const float> real_zeros;
  if (const Tensor* zeros = call.graph.constant(call.node.input(3));
      zeros != nullptr && zeros->type() == DataType::float32) {
    real_zeros = elements<float>(call, 3, DataType::float32, sizes.columns * blocks);
  } else if (call.has(3)) {
    packed_zeros = elements<std::uint8_t>(call, 3, DataType::uint8, sizes.columns * zero_bytes);
  }
  const auto field = [&](const std::uint8_t* bytes, int64_t index) {  // The lowest bits come first.
    return static_cast<float>((bytes[index * bits / 8] >> (index * bits % 8)) % (1 << bits));
  };
  return sizes.matrix([&](int64_t row, int64_t column) {
    const int64_t block = row / sizes.block;
    const float zero = !real_zeros.empty()     ? real_zeros[column * blocks + block]
                       : !packed_zeros.empty() ? field(&packed_zeros[column * zero_bytes], block)
                                               : static_cast<float>(1 << (bits - 1));
    return (field(&levels[column * column_bytes], row) - zero) * scales[column * blocks + block];
  });
}

Tensor unpack_bnb4(const Call& call) {
  // The values of the two types, FP4 and NF4.
  // clang-format off
  static constexpr float tables[2][16] = {
      {0, 1 / 192.0F, 2 / 3.0F, 1, 1 / 3.0F, 0.5F, 1 / 6.0F, 0.25F,
       0, -1 / 192.0F, -2 / 3.0F, -1, -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F},
      {-1, -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0,
       0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1}};
  // clang-format on
  const Sizes sizes(call);
  const auto type = call.node.attribute<int64_t>("quant_type", -1);
  if (type != 0 && type != 1) refuse("the quant_type {}", type);
  if (call.node.attribute<int64_t>("transB", 1) == 0) refuse("transB = 0");
  const int64_t count = sizes.depth * sizes.columns;
  const auto codes = elements<std::uint8_t>(call, 1, DataType::uint8, divide_up(count, 2));
  const auto scales = elements<float>(call, 2, DataType::float32, divide_up(count, sizes.block));
  return sizes.matrix([&](int64_t row, int64_t column) {
    const int64_t at = column * sizes.depth + row;
    return tables[type][at % 2 == 0 ? codes[at / 2] / 16 : codes[at / 2] % 16] *
           scales[at / sizes.block];
  });
}

}  // namespace infer
