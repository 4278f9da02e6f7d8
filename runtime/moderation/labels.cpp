#include "moderation/labels.h"

#include <set>

#include "base/text.h"

namespace infer {

std::optional<std::vector<int>> classes_named(std::span<const std::string> names,
                                              std::span<const std::string> labels) {
  std::set<int> classes;
  for (const std::string& name : names) {
    const std::string wanted = lower_case(trimmed(name));
    std::set<int> exact;
    std::set<int> by_synonym;
    for (int i = 0; i < std::ssize(labels); ++i) {
      const std::string label = lower_case(labels[i]);
      if (label == wanted) exact.insert(i);
      for (std::string_view rest = label; !rest.empty();) {
        if (trimmed(take_until(rest, ',')) == wanted) by_synonym.insert(i);
      }
    }
    if (exact.empty() && by_synonym.empty()) return std::nullopt;
    classes.merge(exact.empty() ? by_synonym : exact);
  }
  return std::vector(classes.begin(), classes.end());
}

}  // namespace infer
