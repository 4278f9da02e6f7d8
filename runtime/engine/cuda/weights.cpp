#include "engine/cuda/weights.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "engine/cuda/element.h"

namespace infer::cuda {
namespace {

template <typename T>
std::vector<T> transposed(std::span<const float> values, Transposition order) {
  std::vector<T> result;
  result.reserve(values.size());
  for (int64_t start = 0; start < std::ssize(values); start += order.rows * order.columns) {
    for (int64_t column = 0; column < order.columns; ++column) {
      for (int64_t row = 0; row < order.rows; ++row) {
        result.push_back(static_cast<T>(values[start + row * order.columns + column]));
      }
      result.resize(result.size() + order.added_rows, T{0.0F});
    }
  }
  return result;
}

}  // namespace

std::shared_ptr<const Weight> Weights::upload(const Tensor& tensor, Transposition order,
                                              Precision precision) {
  std::erase_if(uploaded_, [](const auto& entry) { return entry.second.expired(); });
  auto& entry = uploaded_[{tensor.bytes().data(), tensor.bytes().size(), order, precision}];
  if (auto known = entry.lock()) return known;

  const std::span<const float> values = tensor.values<float>();
  const auto overflows = [](float x) { return std::abs(x) > largest_half && std::isfinite(x); };
  if (device_ != nullptr && precision == Precision::fp16) {
    if (const auto large = std::ranges::find_if(values, overflows); large != values.end()) {
      fault(Fault::Kind::lasting, "a constant of {} is not finite in fp16, which ends at 65504",
            *large);
    }
  }
  const std::size_t bytes =
      values.size() / order.rows * (order.rows + order.added_rows) * element_bytes(precision);
  auto weight = std::make_shared<const Weight>(Weight{tensor, heap_.allocate(bytes, "weights")});
  if (device_ != nullptr && bytes > 0) {
    with_element(precision, [&]<typename T>(T) {
      const std::vector<T> elements = transposed<T>(values, order);
      const auto turn = device_->turn();
      check(cu().cuMemcpyHtoDAsync_v2(device_pointer(weight->memory.get()), elements.data(), bytes,
                                      device_->queue().stream),
            "copy weights to the GPU");
      device_->finish();
    });
  }
  entry = weight;
  return weight;
}

Tensor Weights::joined(const std::vector<Tensor>& parts) {
  const auto same = [](const Tensor& a, const Tensor& b) {
    return a.bytes().data() == b.bytes().data() && a.shape() == b.shape();
  };
  for (const Joined& known : joined_) {
    if (std::ranges::equal(known.parts, parts, same)) return known.whole;
  }
  Shape shape = parts[0].shape();
  shape[0] = 0;
  for (const Tensor& part : parts) shape[0] += part.shape()[0];
  Tensor whole(DataType::float32, shape);
  auto next = whole.mutable_bytes().begin();
  for (const Tensor& part : parts) next = std::ranges::copy(part.bytes(), next).out;
  joined_.push_back({parts, whole});
  return whole;
}

}  // namespace infer::cuda
