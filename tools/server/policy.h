// Which labels are unsafe, and from which score on. docs/moderation.md describes the file.
#pragma once

#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "infer/classifier.h"

namespace infer::server {

/// From the mildest to the worst.
enum class Verdict { allow, review, block };

std::string_view to_string(Verdict verdict);

/// Fires when the scores of its labels add up to a threshold or more.
struct Rule {
  std::string name{};
  std::vector<std::string> labels{};
  std::optional<float> review{};
  std::optional<float> block{};
  std::vector<int> classes{};  ///< Those of `labels` in one model.

  [[nodiscard]] float score(std::span<const Prediction> all_classes) const;
  [[nodiscard]] Verdict verdict(float score) const;
};

struct Policy {
  /// The rule that is named when a picture has no scores.
  static constexpr std::string_view error_rule = "on_error";

  std::vector<Rule> rules{};
  Verdict on_error = Verdict::review;  ///< Never `allow`.
  int frames = 16;                     ///< How many of an animation's are judged. 0 means all.

  /// Evenly spaced, and the last is always among them.
  [[nodiscard]] std::vector<int> sample(int frame_count) const;
};

/// What the flags say. They override the file.
struct PolicyOptions {
  std::filesystem::path file{};
  std::vector<std::string> unsafe{};
  std::optional<float> review{};
  std::optional<float> block{};
  std::optional<Verdict> on_error{};
  std::optional<int> frames{};
};

/// A policy for each of the models whose labels are given. A model takes the rules whose labels it
/// has, or else the default for its labels; if there is none, its policy has no rules.
/// Throws bad_config if a rule fits no model, or the file or a threshold is wrong.
std::vector<Policy> make_policies(const PolicyOptions& options,
                                  std::span<const std::vector<std::string>> labels_of_models);

/// What to tell whoever wants verdicts from a model whose policy has no rules.
inline constexpr std::string_view no_policy_advice =
    "its labels have no default policy; name the unsafe ones with --unsafe or --policy";

}  // namespace infer::server
