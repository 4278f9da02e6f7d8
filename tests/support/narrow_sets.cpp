#include "support/narrow_sets.h"

#include <algorithm>
#include <map>

#include "support/emulated_products.h"

namespace infer::test {
namespace {

using cpu::Element;

const cpu::ProductKernels* slowed(const cpu::ProductKernels* products) {
  static std::map<const cpu::ProductKernels*, cpu::ProductKernels> copies;
  cpu::ProductKernels& copy = copies[products] = *products;
  copy.vectors_a_cycle = 1e-6;
  return &copy;
}

std::vector<cpu::KernelSet> sets_with(Element element) {
  std::vector<cpu::KernelSet> sets;
  for (const cpu::KernelSet& set : cpu::supported_kernel_sets()) {
    const cpu::ProductKernels* floats = set.products_for(Element::float32);
    for (const cpu::ProductKernels* products : set.products) {
      if (products->element != element) continue;
      sets.push_back({products->name,
                      set.tuned,
                      set.general,
                      {products, element == Element::int16 ? slowed(floats) : floats}});
    }
  }
  return sets;
}

}  // namespace

std::vector<cpu::KernelSet> sets_with_bytes() {
  std::vector<cpu::KernelSet> sets = sets_with(Element::byte);
  const cpu::KernelSet& lowest = cpu::supported_kernel_sets().back();
  for (const auto* bytes : {&emulated::paired_bytes, &emulated::centred_bytes, &emulated::bytes})
    sets.push_back({bytes->name,
                    lowest.tuned,
                    lowest.general,
                    {bytes, lowest.products_for(Element::float32)}});
  return sets;
}

std::vector<cpu::KernelSet> sets_with_exact_winograd() {
  std::vector<cpu::KernelSet> sets = sets_with(Element::int16);
  for (cpu::KernelSet& set : sets) {
    const auto& whole = *std::ranges::find(cpu::supported_kernel_sets(), &set.tuned,
                                           [](const cpu::KernelSet& each) { return &each.tuned; });
    set.products.push_back(
        slowed(*std::ranges::find(whole.products, true, &cpu::ProductKernels::saturates)));
  }
  return sets;
}

std::vector<cpu::KernelSet> sets_with_int16() { return sets_with(Element::int16); }

}  // namespace infer::test
