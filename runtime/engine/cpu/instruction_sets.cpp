#include "engine/cpu/instruction_sets.h"

#include <algorithm>

namespace infer::cpu {
namespace {

std::vector<KernelSet> find_kernel_sets() {
#if defined(__aarch64__)
  const auto compiled = {&neon::instruction_set};
#else
  const auto compiled = {&avx512::instruction_set, &avx2::instruction_set,
                         &baseline::instruction_set};
#endif
  std::vector<KernelSet> sets;
  for (const InstructionSet* each : compiled) {
    if (!has(each->feature)) continue;
    KernelSet set{"", each->tuned, each->general, {}};
    std::ranges::copy_if(each->products, std::back_inserter(set.products),
                         [](const ProductKernels* products) { return has(products->feature); });
    set.name = set.products[0]->name;
    sets.push_back(std::move(set));
  }
  return sets;
}

}  // namespace

const ProductKernels* KernelSet::products_for(Element element) const {
  const auto found = std::ranges::find(products, element, &ProductKernels::element);
  return found != products.end() ? *found : nullptr;
}

// Never freed, since a model may be loaded in a static destructor.
const std::vector<KernelSet>& supported_kernel_sets() {
  static const auto& sets = *new std::vector(find_kernel_sets());
  return sets;
}

}  // namespace infer::cpu
