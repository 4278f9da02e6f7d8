#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "infer/export.h"

namespace infer {

/// From the mildest to the worst.
enum class Verdict { allow, review, block };

/// The enumerator's own name.
INFER_API std::string_view to_string(Verdict verdict) noexcept;

/// Fires when the scores of its labels come to a threshold or more. It needs at least one.
struct Rule {
  enum class Combine { sum, max };

  std::string name{};  ///< If empty, the labels joined by "+".
  std::vector<std::string> labels{};
  std::optional<float> review{};
  std::optional<float> block{};
  /// By default the maximum for a multi-label model, and else the sum. For boxes, always the
  /// maximum.
  std::optional<Combine> combine{};

  friend bool operator==(const Rule&, const Rule&) = default;
};

/// Which labels are unsafe, and from which score on. A member left empty comes from `file`, and
/// else from the default for the model's labels.
struct Policy {
  // The thresholds are those that the authors of open_nsfw advise.
  static constexpr float default_review = 0.2F;
  static constexpr float default_block = 0.8F;
  static constexpr Verdict default_on_error = Verdict::review;
  static constexpr int default_frames = 0;

  /// The rule that is named when a verdict rests on an error.
  static constexpr std::string_view error_rule = "on_error";

  std::filesystem::path file{};
  std::vector<Rule> rules{};
  /// One rule for these labels, named "unsafe", in place of all others.
  std::vector<std::string> unsafe{};
  /// Each moves that threshold in every rule that can block. If none can, `review` moves them all.
  std::optional<float> review{};
  std::optional<float> block{};
  /// For what cannot be scored. Never `allow`.
  std::optional<Verdict> on_error{};
  /// How many evenly spaced frames are judged. 0 means all.
  std::optional<int> frames{};
};

/// Shares a policy out among models, given the labels of each. A model takes the rules whose labels
/// it has, or else its default, or else none. The results have `rules`, `on_error` and `frames`.
/// Throws bad_config if a rule fits no model, or if the policy is malformed.
INFER_API std::vector<Policy> settle_policies(const Policy& policy,
                                              std::span<const std::vector<std::string>> labels);

}  // namespace infer
