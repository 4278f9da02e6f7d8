#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace infer {

/// Finds a model's classes by the names that a policy gives them. Case does not count, "tabby" is
/// enough for "tabby, tabby cat", and "crane#134" is the crane that is class 134. "#7-9" and "*cat"
/// are groups.
class LabelIndex {
 public:
  /// `labels` must outlive it.
  explicit LabelIndex(std::span<const std::string> labels);

  [[nodiscard]] std::span<const std::string> labels() const { return labels_; }

  [[nodiscard]] bool has_all(std::span<const std::string> names) const;

  /// In rising order. Throws bad_config if a name that is no group stands for several classes.
  [[nodiscard]] std::vector<int> classes_named(std::span<const std::string> names) const;

 private:
  [[nodiscard]] std::vector<int> group(std::string_view name) const;
  [[nodiscard]] std::vector<int> candidates(std::string_view name) const;

  std::span<const std::string> labels_;
  std::unordered_map<std::string, std::vector<int>> classes_;
};

}  // namespace infer
