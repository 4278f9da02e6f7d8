// Constants on the GPU, in the order and type in which they are read there.
#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "base/arithmetic.h"
#include "cuda/memory.h"
#include "infer/model.h"

namespace infer::cuda {

/// Reads a tensor as a batch of matrices of this size, and transposes each.
struct Transposition {
  int64_t rows = 1;
  int64_t columns = 1;
};

struct Weight {
  Tensor source;  // Held so that no other tensor can take the address by which this one is known.
  Memory memory;
};

/// Lets all of a model's plans share one copy of each constant, for as long as one holds it.
/// Without a device it reads no element, since a constant may then be a stand-in: see Vault.
class Weights {
 public:
  Weights(const Device* device, Heap& heap) : device_(device), heap_(heap) {}

  std::shared_ptr<const Weight> upload(const Tensor& tensor, Transposition order,
                                       Precision precision);

 private:
  using Key = std::tuple<const std::byte*, std::size_t, int64_t, int64_t, Precision>;

  const Device* device_;
  Heap& heap_;
  std::map<Key, std::weak_ptr<const Weight>> uploaded_;
};

}  // namespace infer::cuda
