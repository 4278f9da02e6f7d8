#include "engine/session/batch.h"

#include <algorithm>
#include <bit>
#include <limits>

namespace infer {

Batch::Batch(Runner& runner, Check check, Companions companions)
    : runner_(runner),
      check_(std::move(check)),
      companions_(std::move(companions)),
      largest_(std::numeric_limits<int64_t>::max()) {
  const std::vector<TensorInfo>& inputs = runner.engine().network().inputs;
  if (!inputs.empty() && !inputs[0].shape.empty() && inputs[0].shape[0] > 0) {
    least_ = largest_ = inputs[0].shape[0];
  }
}

std::vector<Tensor> Batch::companions(const Shape& shape) const {
  return companions_ ? companions_(shape) : std::vector<Tensor>{};
}

Signature Batch::signature_of(int64_t batch, TensorType item,
                              const std::optional<Levels>& levels) const {
  item.shape[0] = batch;
  Signature signature{{item}, {}, levels, runner_.takes_pictures()};
  for (const Tensor& other : companions(item.shape)) signature.types.push_back(type_of(other));
  return signature;
}

int64_t Batch::size_for(int64_t count, bool on_gpu) const {
  if (count <= least_) return least_;
  // On a GPU, each new size is tuned and checked, which costs far more than padding the batch does.
  return on_gpu ? static_cast<int64_t>(std::bit_ceil<std::uint64_t>(count)) : count;
}

std::vector<Signature> Batch::gpu_signatures(int64_t count, const TensorType& item,
                                             const std::optional<Levels>& levels) const {
  std::vector<Signature> signatures;
  const int64_t most = size_for(std::min(count, largest_), true);
  for (int64_t size = least_; size <= most; size *= 2) {
    signatures.push_back(signature_of(size, item, levels));
  }
  return signatures;
}

int64_t Batch::make_room(int64_t count, const TensorType& item,
                         const std::optional<Levels>& levels) {
  const Engine& engine = runner_.engine();
  const bool on_gpu = engine.dispatcher().placement().device != "cpu";
  count = std::min(count, engine.dispatcher().gpu_batch_limit().value_or(count));
  while (true) {
    count = std::min(count, largest_);
    const int64_t size = size_for(count, on_gpu);
    try {
      shape_for(signature_of(size, item, levels));
      return count;
    } catch (const Error& error) {
      if (size == least_ || error.code() == ErrorCode::device_unavailable) throw;
      const bool too_large =
          error.code() == ErrorCode::limit_exceeded || error.code() == ErrorCode::out_of_memory;
      largest_ = too_large ? size / 2 : 1;
      engine.log(LogLevel::debug,
                 fmt::format("taking at most {} at a time: {}", largest_, error.what()));
    }
  }
}

void Batch::shape_for(const Signature& signature) {
  const TensorType& type = signature.types[0];
  if (!inputs_.empty() && has_type(inputs_[0], type)) return;
  inputs_.clear();
  outputs_.clear();
  runner_.set_levels(signature.levels);
  const std::vector<TensorType> outputs = runner_.engine().output_types(signature);
  has_shapes_from_data_ = outputs.empty();
  if (!has_shapes_from_data_) check_(outputs, type.shape[0]);
  if (has_shapes_from_data_ && type.shape[0] > least_)
    fail(ErrorCode::unsupported_model, "the shapes of the outputs depend on the data");
  outputs_ = tensors_of(outputs);
  std::vector<Tensor> inputs = companions(type.shape);
  inputs.emplace(inputs.begin(), type.element, type.shape);
  inputs_ = std::move(inputs);
}

std::byte* Batch::place(int64_t index) {
  const std::span<std::byte> all = inputs_[0].mutable_bytes();
  return all.data() + index * (std::ssize(all) / size());
}

std::span<const Tensor> Batch::run(int64_t count) {
  std::fill(place(count), place(size()), std::byte{});
  if (has_shapes_from_data_) {
    outputs_ = runner_.run(inputs_);
    check_(types_of(outputs_), size());
  } else {
    runner_.run(inputs_, outputs_);
  }
  return outputs_;
}

}  // namespace infer
