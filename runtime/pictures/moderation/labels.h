#pragma once

#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

namespace infer {

/// Finds a model's classes by the names that a policy gives them. Case is ignored, "tabby" is
/// enough for "tabby, tabby cat", and "crane#134" is the crane that is class 134. A range such as
/// "#7-9", or a pattern such as "*cat", names a group of classes.
class LabelIndex {
 public:
  /// `labels` must outlive the index.
  explicit LabelIndex(std::span<const std::string> labels);

  [[nodiscard]] std::span<const std::string> labels() const { return labels_; }

  [[nodiscard]] bool has_all(std::span<const std::string> names) const;

  /// The classes in ascending order. Throws bad_config if a plain name matches several classes.
  [[nodiscard]] std::vector<int> classes_named(std::span<const std::string> names) const;

 private:
  [[nodiscard]] std::vector<int> group(std::string_view name) const;
  [[nodiscard]] std::vector<int> candidates(std::string_view name) const;

  std::span<const std::string> labels_;
  std::unordered_map<std::string, std::vector<int>> classes_;
};

}  // namespace infer
