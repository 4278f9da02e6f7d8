#include "cuda/weights.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "cuda/element.h"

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
    }
  }
  return result;
}

}  // namespace

std::shared_ptr<const Weight> Weights::upload(const Tensor& tensor, Transposition order,
                                              Precision precision) {
  std::erase_if(uploaded_, [](const auto& entry) { return entry.second.expired(); });
  auto& entry = uploaded_[{tensor.bytes().data(), tensor.bytes().size(), order.rows, order.columns,
                           precision}];
  if (auto known = entry.lock()) return known;

  const std::span<const float> values = tensor.values<float>();
  const auto overflows = [](float x) { return std::abs(x) > largest_half && std::isfinite(x); };
  if (device_ != nullptr && precision == Precision::fp16) {
    if (const auto large = std::ranges::find_if(values, overflows); large != values.end()) {
      fault(Fault::Kind::lasting, "a constant of {} is not finite in fp16, which ends at 65504",
            *large);
    }
  }
  const std::size_t bytes = values.size() * element_bytes(precision);
  auto weight = std::make_shared<const Weight>(Weight{tensor, heap_.allocate(bytes, "weights")});
  if (device_ != nullptr && bytes > 0) {
    with_element(precision, [&]<typename T>(T) {
      const std::vector<T> elements = transposed<T>(values, order);
      const auto turn = device_->turn();
      check(cudaMemcpyAsync(weight->memory.get(), elements.data(), bytes, cudaMemcpyHostToDevice,
                            device_->queue().stream),
            "copy weights to the GPU");
      device_->finish();
    });
  }
  entry = weight;
  return weight;
}

}  // namespace infer::cuda
