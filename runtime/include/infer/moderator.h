#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/policy.h"
#include "infer/predictor.h"

namespace infer {

/// Which file it was. What could not be read of it is empty.
struct Identity {
  std::string sha256{};
  std::string format{};
  int width = 0;  ///< Upright, as is the height.
  int height = 0;
};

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
    int turns = 0;  ///< Clockwise quarters. Boxes are turned back.
  };
  /// The entry of a list that decided.
  struct Match {
    std::string hash{};
    int distance = 0;  ///< In bits.
  };

  /// The worst that any rule says of any view. The first `block` ends the work. With an error it is
  /// never `allow`.
  Verdict verdict = Verdict::review;
  std::string rule{};  ///< The one that fired, or the list. Empty for any other `allow`.
  /// That of `rule`, or the highest if none fired. Nothing for an error or a list.
  std::optional<float> score{};
  std::vector<RuleScore> rule_scores{};  ///< Each rule's highest in any view, if it was asked.
  Frames frames{};
  View view{};                            ///< The one that gave `score` and `predictions`.
  int views = 0;                          ///< The runs of the model.
  std::vector<Prediction> predictions{};  ///< Empty after an error.
  std::vector<Detection> detections{};    ///< A detector's, in place of those, from that view.
  std::vector<float> embedding{};         ///< Of the whole first frame, if the model has one.
  Placement placement{};
  std::optional<Error> error{};  ///< Why the picture, or a part of it, has no scores.
  Identity identity{};
  std::optional<Match> match{};
  std::size_t model = 0;        ///< The index of the one that gave `score`.
  std::string model_digest{};   ///< That one's Model::digest().
  std::string policy_digest{};  ///< The SHA-256 of to_json() of the settled policy.
};

/// All that models make of a picture, whatever a policy would ask of them.
struct Observation {
  struct View {
    std::size_t model = 0;
    bool is_turned = false;
    std::vector<float> scores{};  ///< Of each class, or of its best box.
  };

  Identity identity{};
  std::vector<View> views{};
  std::optional<Error> error{};
};

/// Gives observations their verdicts, with no model at hand. Copies refer to the same thing.
class INFER_API Rulebook {
 public:
  /// Throws as settle_policy() does, and bad_config if that gives no rule.
  Rulebook(const Policy& policy, std::span<const Juror> models);

  /// Sets `verdict`, `rule`, `score`, `rule_scores`, `model`, `error` and `identity`.
  [[nodiscard]] Moderation judge(const Observation& observation) const;

  [[nodiscard]] const Policy& policy() const noexcept;

 private:
  std::shared_ptr<const class Judge> judge_;
};

/// A model under the name by which rules know it.
struct NamedPredictor {
  std::string name;
  Predictor predictor;

  [[nodiscard]] Juror juror() const {
    const Predictor::Setup& setup = predictor.setup();
    return {name, setup.labels, setup.task == ModelTask::boxes, setup.is_multi_label};
  }
};

/// Gives pictures their verdicts. Use one moderator in each thread: a copy has its own working
/// memory and shares everything else. Any number of threads may call the const functions at once.
class INFER_API Moderator {
 public:
  /// What the lists of hashes hold. A list that is not given has no count.
  struct Lists {
    std::optional<std::size_t> blocked{};  ///< Distinct hashes, as is the next.
    std::optional<std::size_t> allowed{};
    std::vector<std::string> on_both{};
    /// For the operator: a list that is empty, and hashes that are on both.
    std::vector<std::string> warnings{};
    std::string blocked_digest{};  ///< The SHA-256 of the sorted hashes, as is the next.
    std::string allowed_digest{};
  };

  /// Throws as Predictor's does, and bad_config if the policy has no rule for the model or the
  /// set-up has a `doubt`.
  explicit Moderator(const Model& model, const Policy& policy = {},
                     const ClassifierOptions& options = {});
  explicit Moderator(const Predictor& predictor, const Policy& policy = {});
  /// One verdict from several models. The first one's limits and `top` hold for all.
  Moderator(std::span<const NamedPredictor> models, const Policy& policy);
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
  /// The same for any frame, such as a result's `frames.worst`.
  Image censor(PictureReader& picture, int frame);

  /// The same copy with those views, or with all boxes, outlined.
  Image draw(PictureReader& picture);
  Image draw(PictureReader& picture, int frame);

  /// Shows every model every view, and heeds no list. A bad picture throws nothing.
  Observation observe(PictureReader& picture);

  /// The result for a picture that never reached the moderator. Its SHA-256 may be on a list.
  [[nodiscard]] Moderation refuse(const Error& error, std::string sha256 = {}) const;

  /// As settle_policy() gives it.
  [[nodiscard]] const Policy& policy() const noexcept;
  [[nodiscard]] std::span<const Juror> jurors() const noexcept;
  /// Open a PictureReader with its `limits`, which confine the decoder unless the options say not.
  [[nodiscard]] const Predictor::Setup& setup(std::size_t model = 0) const noexcept;
  [[nodiscard]] const Lists& lists() const noexcept;

  /// A SHA-256 of all that a result rests on but the picture: the models with their labels and
  /// preprocessing, the policy, the lists and the limits. Keep it beside results that you store.
  [[nodiscard]] std::string digest() const;

 private:
  friend class Assessment;
  class INFER_HIDDEN State;
  std::unique_ptr<State> state_;
};

/// Moderator::moderate() in steps, for a service whose uploads share the runs of a GPU:
///
///     do {
///       auto tasks = assessment.tasks(picture);
///       while (auto task = tasks.next()) assessment.see(task->step, run(task->input), placement);
///     } while (assessment.wants_more());
///
/// Any threads may call an assessment at once, so see() may be left to the thread that runs a
/// batch.
class INFER_API Assessment {
 public:
  /// A view, and its place in the picture.
  struct Step {
    int number = 0;
    std::size_t model = 0;
    int frames_seen = 0;
    int frame = 0;
    double seconds = 0;
    Moderation::View view{};
  };

  /// A view to be run: `input` is for Predictor::predict_batch() of the model `step.model`.
  struct Task {
    Step step;
    Predictor::Input input;
  };

  /// The views that one model is to be shown. One thread at a time may use this.
  class INFER_API Tasks {
   public:
    Tasks(Tasks&& other) noexcept;
    ~Tasks();

    /// Decodes the next view. There is none after a block, or after an error, which the assessment
    /// keeps.
    std::optional<Task> next();

   private:
    friend class Assessment;
    struct INFER_HIDDEN Source;
    INFER_HIDDEN explicit Tasks(std::unique_ptr<Source> source);
    std::unique_ptr<Source> source_;
  };

  /// The result keeps the best `top` predictions, where 0 is all; or else as many as the moderator.
  explicit Assessment(const Moderator& moderator, std::optional<std::size_t> top = {});
  Assessment(Assessment&& other) noexcept;
  Assessment& operator=(Assessment&& other) noexcept;
  ~Assessment();

  /// For a file that may not open. Otherwise tasks() hashes the file.
  void identify(std::string sha256);

  /// The views for the next model that the verdict needs. The picture and the assessment must
  /// outlive the result.
  Tasks tasks(PictureReader& picture);

  /// Takes the views' answers, in any order. They must hold every class, as with `top = 0`.
  void see(const Step& step, const Answer& answer, const Placement& placement);

  void fail(const Error& error);

  /// Once every task has been seen: whether another model needs tasks() of the same picture.
  [[nodiscard]] bool wants_more() const;

  /// Until every view has been seen, this is an error too.
  [[nodiscard]] Moderation result() const;

 private:
  class INFER_HIDDEN State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
