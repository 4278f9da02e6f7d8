// Running a cuDNN operation graph on the host, from nothing but what its descriptors were told.
#pragma once

#include <cudnn_graph.h>

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "support/simulated_gpu/machine.h"

namespace infer::test::simulated {

/// Our copy of a descriptor. Numbers, enumerators and addresses are all held as integers.
struct Described {
  using Name = cudnnBackendAttributeName_t;

  cudnnBackendDescriptorType_t type;
  void* raw;
  bool has_run = false;
  std::map<Name, std::vector<std::int64_t>> numbers{};
  std::map<Name, std::vector<std::shared_ptr<const Described>>> parts{};

  [[nodiscard]] std::int64_t number(Name name) const { return numbers.at(name).at(0); }
  [[nodiscard]] const Described& part(Name name) const { return *parts.at(name).at(0); }
};

struct Arithmetic {
  bool tf32 = false;
  float error = 0;
};

/// Checks the tensors' memory at once, and returns the work.
Work operations_of(const std::shared_ptr<const Described>& graph, const Described& variant_pack,
                   Arithmetic arithmetic);

}  // namespace infer::test::simulated
