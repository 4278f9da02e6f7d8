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

/// A rule fires when the combined score of its labels reaches a threshold. It must have a `review`
/// threshold, a `block` threshold or both.
struct Rule {
  enum class Combine { sum, max };

  std::string name{};  ///< If empty, the labels joined by "+".
  /// Each label is a class name, a class number ("#7"), a range of numbers ("#7-9"), or a pattern
  /// with * and ?.
  std::vector<std::string> labels{};
  std::optional<float> review{};
  std::optional<float> block{};
  /// How the labels' scores are combined. The default is `max` for a multi-label model, and `sum`
  /// for any other. A detector always uses `max`.
  std::optional<Combine> combine{};
  /// The name of the model to ask. By default, the first model that has the labels.
  std::string model{};
  /// The name of another rule, on which this rule is a second opinion. This rule is then evaluated
  /// only if the other fires, and the milder of the two verdicts counts.
  std::string confirms{};
  // The rule applies only if the picture's shorter side is in this range. 0 means no bound.
  int min_size = 0;
  int max_size = 0;

  friend bool operator==(const Rule&, const Rule&) = default;
};

/// Which labels are unsafe, and at which scores. A member that is left empty is taken from `file`,
/// or failing that from the default policy for the model's labels.
struct Policy {
  // The thresholds are those that the authors of open_nsfw advise.
  static constexpr float default_review = 0.2F;
  static constexpr float default_block = 0.8F;
  static constexpr Verdict default_on_error = Verdict::review;
  static constexpr int default_frames = 0;

  // The values of Moderation::rule when an error or a list decides the verdict.
  static constexpr std::string_view error_rule = "on_error";
  static constexpr std::string_view block_list_rule = "block_list";
  static constexpr std::string_view allow_list_rule = "allow_list";

  std::filesystem::path file{};
  std::vector<Rule> rules{};
  /// Replaces all other rules with one rule for these labels, named "unsafe".
  std::vector<std::string> unsafe{};
  /// `review` and `block` override that threshold in every rule that can block. If no rule has both
  /// thresholds, `review` applies to the rules that only review.
  std::optional<float> review{};
  std::optional<float> block{};
  /// The verdict for a picture that cannot be scored. It cannot be `allow`.
  std::optional<Verdict> on_error{};
  /// How many evenly spaced frames are judged. 0 means all.
  std::optional<int> frames{};
  /// Also judges each view rotated by 90, 180 and 270 degrees.
  bool turns = false;
  std::filesystem::path block_list{};  ///< A file of SHA-256 and PDQ hashes.
  std::filesystem::path allow_list{};  ///< A file of SHA-256 hashes.
};

// These read and write the JSON of a policy file. A file holds only `rules`, `on_error`, `frames`
// and `turns`.
INFER_API Policy parse_policy(std::string_view text);
INFER_API std::string to_json(const Policy& policy);

/// All that a policy needs to know of a model.
struct Juror {
  std::string name{};
  std::vector<std::string> labels{};
  bool has_boxes = false;
  bool is_multi_label = false;
};

/// Resolves a policy for these models: merges its file, the defaults and the overriding thresholds
/// into `rules`, `on_error` and `frames`. If there are several models, each returned rule names its
/// model. If `only` is the index of a model, returns just the rules that this model would apply on
/// its own. The result may have no rules.
///
/// Throws bad_config if a rule fits no model, or if the policy is malformed.
INFER_API Policy settle_policy(const Policy& policy, std::span<const Juror> models,
                               std::optional<std::size_t> only = {});

}  // namespace infer
