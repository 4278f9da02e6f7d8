// Constants on the GPU, in the order and type in which they are read there.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "base/arithmetic.h"
#include "engine/cuda/memory.h"
#include "infer/model.h"

namespace infer::cuda {

/// Reads a tensor as a batch of matrices of this size, and transposes each.
struct Transposition {
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t added_rows = 0;  ///< Of zeros, at the end of each matrix.

  auto operator<=>(const Transposition&) const = default;
};

struct Weight {
  Tensor source;  // Held so that no other tensor can reuse its address, which is this weight's key.
  Memory memory;
};

/// Lets all of a model's plans share one GPU copy of each constant, while any plan holds that copy.
class Weights {
 public:
  Weights(const Device* device, Heap& heap) : device_(device), heap_(heap) {}

  std::shared_ptr<const Weight> upload(const Tensor& tensor, Transposition order,
                                       Precision precision);

  /// Concatenates the tensors along their first axis. The same parts give the same tensor.
  Tensor joined(const std::vector<Tensor>& parts);

  /// Stands for a bias that a layer lacks. The same count gives the same tensor.
  Tensor zeros(int64_t count) {
    return zeros_.try_emplace(count, DataType::float32, Shape{count}).first->second;
  }

 private:
  using Key = std::tuple<const std::byte*, std::size_t, Transposition, Precision>;

  const Device* device_;
  Heap& heap_;
  std::map<Key, std::weak_ptr<const Weight>> uploaded_;
  struct Joined {
    std::vector<Tensor> parts;  // Held for the same reason as Weight::source.
    Tensor whole;
  };
  std::vector<Joined> joined_;
  std::map<int64_t, Tensor> zeros_;
};

}  // namespace infer::cuda
