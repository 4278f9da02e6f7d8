#include "pictures/vision/heads/output.h"

#include <algorithm>
#include <cmath>

#include "engine/session/quantized_ends.h"
#include "pictures/vision/heads/ranges.h"

namespace infer {

Output::Output(const Network& network, std::size_t index, const TensorType& type, int64_t batch)
    : name_(network.outputs[index].name),
      index_(index),
      type_(type),
      batch_(batch),
      count_(type.count() / batch),
      quantization_(output_quantization(network.graph, index, type.element)) {
  const ValueRanges ranges(network.graph);
  const ValueId value = network.graph.outputs[index];
  const bool holds_only_scores =
      quantization_ && quantization_->zero == 0 && 255 * quantization_->scale <= 1.001F;
  range_ = !ranges.is_score(value) && !holds_only_scores ? Range::any
           : ranges.is_independent(value)                ? Range::independent_scores
                                                         : Range::exclusive_scores;
  is_never_negative_ = ranges.is_never_negative(value);
  const Node* last = ranges.source(value);
  last_step_ = last != nullptr ? last->op : "";
}

bool Output::is_real() const {
  return type_.element == DataType::float32 || type_.element == DataType::float64 || quantization_;
}

bool Output::is_list() const {
  return count_ > 0 && (count_ == 1 || std::ranges::count(shape(), count_) > 0) &&
         (batch_ == 1 || shape()[0] == batch_);
}

void Output::check(std::span<const TensorType> outputs, int64_t batch) const {
  const TensorType& type = outputs[index_];
  if (type.count() != batch * count_ || (batch > 1 && type.shape[0] != batch)) {
    fail(ErrorCode::unsupported_model, "output '{}' does not grow with the batch", name_);
  }
}

std::vector<float> Output::values(std::span<const Tensor> outputs, int64_t place,
                                  int64_t batch) const {
  const Tensor& tensor = among(outputs);
  const int64_t count = type_of(tensor).count() / batch;
  std::vector<float> reals(count);
  if (quantization_) {
    dequantize(tensor, place * count, *quantization_, reals);
  } else {
    visit_element(tensor.type(), [&]<typename T>(T) {
      std::ranges::transform(tensor.values<T>().subspan(place * count, count), reals.begin(),
                             [](T value) { return static_cast<float>(value); });
    });
  }
  int faults = 0;
  for (const float value : reals) faults |= value < HUGE_VALF ? 0 : 1;
  if (faults != 0) fail(ErrorCode::bad_output, "the model's scores are NaN or infinite");
  return reals;
}

}  // namespace infer
