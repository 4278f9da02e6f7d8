#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/policy.h"
#include "infer/predictor.h"

namespace infer {

/// What a moderator says of one picture.
struct Moderation {
  struct RuleScore {
    std::string rule{};
    float score = 0;
  };
  struct Frames {
    int seen = 0;              ///< Judged, or found to repeat one that was.
    int total = 0;             ///< 0 if not even the header could be read.
    int worst = 0;             ///< The one that gave `score` and `predictions`,
    double worst_seconds = 0;  ///< and when it is shown.
  };
  /// One thing that the model is shown of a frame.
  struct View {
    std::string name{};  ///< Such as "whole" or "part, over black".
    Box box{};
  };

  /// The worst that any rule says of any view. The first `block` ends the work. With an error it is
  /// never `allow`.
  Verdict verdict = Verdict::review;
  std::string rule{};  ///< The one that fired. Empty for `allow`.
  /// That of `rule`, or the highest if none fired. Nothing if the verdict rests on an error.
  std::optional<float> score{};
  std::vector<RuleScore> rule_scores{};  ///< Each rule's highest in any view.
  Frames frames{};
  View view{};                            ///< The one that gave `score` and `predictions`.
  int views = 0;                          ///< The runs of the model.
  std::vector<Prediction> predictions{};  ///< Empty after an error.
  std::vector<Detection> detections{};    ///< A detector's, in place of those, from that view.
  std::vector<float> embedding{};         ///< Of the whole first frame, if the model has one.
  Placement placement{};
  std::optional<Error> error{};  ///< Why the picture, or a part of it, has no scores.
};

/// Gives pictures their verdicts. Use one moderator in each thread: a copy has its own working
/// memory and shares everything else. Any number of threads may call the const functions at once.
class INFER_API Moderator {
 public:
  /// Throws as Predictor's does, and bad_config if the policy has no rule for the model or the
  /// preprocessing is a guess.
  explicit Moderator(const Model& model, const Policy& policy = {},
                     const ClassifierOptions& options = {});
  explicit Moderator(const Predictor& predictor, const Policy& policy = {});
  Moderator(const Moderator& other);
  Moderator& operator=(const Moderator& other);
  Moderator(Moderator&& other) noexcept;
  Moderator& operator=(Moderator&& other) noexcept;
  ~Moderator();

  /// These do not throw for a bad picture or a failed run: the result has the error.
  Moderation moderate(Bytes picture);
  Moderation moderate(PictureReader& picture);
  Moderation moderate_file(const std::filesystem::path& path);

  /// A copy of the first frame, as a viewer shows it, in which each box or view on which a rule
  /// fires is blurred beyond recovery. Throws for a bad picture.
  Image censor(PictureReader& picture);

  /// The same copy with those views, or with all boxes, outlined.
  Image draw(PictureReader& picture);

  /// The result for a picture that never reached the moderator.
  [[nodiscard]] Moderation refuse(const Error& error) const;

  /// What the rules say of one view. Throws bad_argument unless every class is there.
  [[nodiscard]] Verdict judge(std::span<const Prediction> every_class) const;

  /// As settle_policies() gives it.
  [[nodiscard]] const Policy& policy() const noexcept;
  [[nodiscard]] const Predictor::Setup& setup() const noexcept;

 private:
  friend class Assessment;
  class INFER_HIDDEN State;
  std::unique_ptr<State> state_;
};

/// Moderator::moderate() in steps, for a service whose uploads share the runs of a GPU. Any threads
/// may call it at once.
class INFER_API Assessment {
 public:
  /// A view, and its place in the picture.
  struct Step {
    int number = 0;
    int frames_seen = 0;
    int frame = 0;
    double seconds = 0;
    Moderation::View view{};
  };

  /// The result keeps the best `top` predictions, where 0 is all; or else as many as the moderator.
  explicit Assessment(const Moderator& moderator, std::optional<std::size_t> top = {});
  Assessment(Assessment&& other) noexcept;
  Assessment& operator=(Assessment&& other) noexcept;
  ~Assessment();

  /// Hands `use` each view that the verdict needs, with its input for Predictor::predict_batch().
  /// It stops at a block, or at the first error, its own or any other, which the result keeps.
  void prepare(PictureReader& picture,
               const std::function<void(const Step&, Predictor::Input)>& use);

  /// Takes the views' answers, in any order. They must hold every class, as with `top = 0`.
  void see(const Step& step, const Answer& answer, const Placement& placement);

  void fail(const Error& error);

  /// Until every view has been seen, this is an error too.
  [[nodiscard]] Moderation result() const;

 private:
  class INFER_HIDDEN State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
