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
  /// Each is a name, "#7" or "#7-9" for classes by their numbers, or a pattern with * and ?.
  std::vector<std::string> labels{};
  std::optional<float> review{};
  std::optional<float> block{};
  /// By default the maximum for a multi-label model, and else the sum. For boxes, always the
  /// maximum.
  std::optional<Combine> combine{};
  std::string model{};  ///< By default, the first that has the labels.
  /// Makes this a second opinion on the rule of that name: it is asked only where that one fires,
  /// and the milder of their verdicts counts.
  std::string confirms{};
  // It applies to pictures whose shorter side is within these. 0 sets no bound.
  int min_size = 0;
  int max_size = 0;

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

  // The rules that are named when a verdict rests on an error, or on a list.
  static constexpr std::string_view error_rule = "on_error";
  static constexpr std::string_view block_list_rule = "block_list";
  static constexpr std::string_view allow_list_rule = "allow_list";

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
  /// Each view is also judged turned by one, two and three quarters.
  bool turns = false;
  std::filesystem::path block_list{};  ///< A file of SHA-256 and PDQ hashes.
  std::filesystem::path allow_list{};  ///< A file of SHA-256 hashes.
};

// The contents of a policy file, which has no `unsafe`, no thresholds for all rules, and no lists.
INFER_API Policy parse_policy(std::string_view text);
INFER_API std::string to_json(const Policy& policy);

/// All that a policy needs to know of a model.
struct Juror {
  std::string name{};
  std::vector<std::string> labels{};
  bool has_boxes = false;
  bool is_multi_label = false;
};

/// The policy with its file, its defaults and its moved thresholds worked into `rules`, `on_error`
/// and `frames`. Where there are several models, each rule names one. With `only`, it has just the
/// rules that this model would apply on its own. There may be no rule at all.
/// Throws bad_config if a rule fits no model, or if the policy is malformed.
INFER_API Policy settle_policy(const Policy& policy, std::span<const Juror> models,
                               std::optional<std::size_t> only = {});

}  // namespace infer
