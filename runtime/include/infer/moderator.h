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

/// Identifies the file that was judged. A member that could not be read is empty or 0.
struct Identity {
  std::string sha256{};
  std::string format{};
  int width = 0;  ///< The width and height are those of the upright picture.
  int height = 0;
};

/// What a moderator says of one picture.
struct Moderation {
  struct RuleScore {
    std::string rule{};
    float score = 0;
  };
  struct Frames {
    int seen = 0;              ///< The frames that were judged, or that repeat a judged frame.
    int total = 0;             ///< 0 if not even the header could be read.
    int worst = 0;             ///< The index of the frame that gave `score` and `predictions`.
    double worst_seconds = 0;  ///< When that frame is shown, in seconds from the start.
  };
  /// One rendering of a frame, or of a part of it, that the model is shown.
  struct View {
    std::string name{};  ///< Such as "whole" or "part, over black".
    Box box{};
    int turns = 0;  ///< Clockwise quarter turns. Boxes are reported for the unturned frame.
  };
  /// The entry of the block list or the allow list that decided the verdict.
  struct Match {
    std::string hash{};
    int distance = 0;  ///< The number of bits in which the hashes differ.
  };

  /// The worst verdict that any rule gives to any view. Judging stops at the first `block`. If
  /// `error` is set, the verdict is never `allow`.
  Verdict verdict = Verdict::review;
  /// The rule that fired, or Policy::error_rule, block_list_rule or allow_list_rule. Empty if the
  /// rules allowed the picture.
  std::string rule{};
  /// The score of `rule`, or the highest score of any rule if none fired. Empty if an error or a
  /// list decided the verdict.
  std::optional<float> score{};
  /// For each rule that was evaluated, its highest score in any view.
  std::vector<RuleScore> rule_scores{};
  Frames frames{};
  View view{};                            ///< The view that gave `score` and `predictions`.
  int views = 0;                          ///< The number of views that were scored.
  std::vector<Prediction> predictions{};  ///< Empty after an error.
  std::vector<Detection> detections{};    ///< For a detector: the boxes in `view`.
  /// The embedding of the whole first frame, if the model gives one.
  std::vector<float> embedding{};
  Placement placement{};
  std::optional<Error> error{};  ///< Why the picture, or a part of it, has no scores.
  Identity identity{};
  std::optional<Match> match{};
  std::size_t model = 0;        ///< The index of the model that gave `score`.
  std::string model_digest{};   ///< That model's Model::digest().
  std::string policy_digest{};  ///< The SHA-256 of to_json(Moderator::policy()).
};

/// The scores that every model gives to every view of a picture, before any rule is applied. Keep
/// an observation to judge the picture again under another policy, with a Rulebook.
struct Observation {
  struct View {
    std::size_t model = 0;
    bool is_turned = false;
    std::vector<float> scores{};  ///< Each class's score, or that of its best box.
  };

  Identity identity{};
  std::vector<View> views{};
  std::optional<Error> error{};
};

/// Applies a policy to observations, without running a model. Copies share their immutable state.
class INFER_API Rulebook {
 public:
  /// Throws what settle_policy() throws, and bad_config if the settled policy has no rule.
  Rulebook(const Policy& policy, std::span<const Juror> models);

  /// Sets `verdict`, `rule`, `score`, `rule_scores`, `model`, `error` and `identity`.
  [[nodiscard]] Moderation judge(const Observation& observation) const;

  [[nodiscard]] const Policy& policy() const noexcept;

 private:
  std::shared_ptr<const class Judge> judge_;
};

/// A predictor, with the name by which a policy's rules refer to it.
struct NamedPredictor {
  std::string name;
  Predictor predictor;

  [[nodiscard]] Juror juror() const {
    const Predictor::Setup& setup = predictor.setup();
    return {name, setup.labels, setup.task == ModelTask::boxes, setup.is_multi_label};
  }
};

/// Gives each picture a verdict: decodes it, runs the models on its views, and applies a policy.
///
/// Use one moderator in each thread. A copy has its own working memory and shares everything else.
/// Any number of threads may call the const functions at once.
class INFER_API Moderator {
 public:
  /// A summary of the block list and the allow list. The count of a list that was not given is
  /// empty.
  struct Lists {
    std::optional<std::size_t> blocked{};  ///< Both counts are of distinct hashes.
    std::optional<std::size_t> allowed{};
    std::vector<std::string> on_both{};
    /// Warnings for the operator about an empty list, or about hashes that are on both lists.
    std::vector<std::string> warnings{};
    std::string blocked_digest{};  ///< The SHA-256 of the sorted hashes, as is the next.
    std::string allowed_digest{};
  };

  /// Throws what Predictor's constructor throws. Also throws bad_config if the policy has no rule
  /// for the model, or if Predictor::Setup::doubt is not empty.
  explicit Moderator(const Model& model, const Policy& policy = {},
                     const ClassifierOptions& options = {});
  explicit Moderator(const Predictor& predictor, const Policy& policy = {});
  /// Combines several models into one verdict. The first model's limits and `top` apply to all.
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

  /// Returns a copy of the first frame, as a viewer shows it. Each box or view on which a rule
  /// fires is blurred beyond recovery. Throws for a bad picture.
  Image censor(PictureReader& picture);
  /// The same for any frame, such as a result's `frames.worst`.
  Image censor(PictureReader& picture, int frame);

  /// Like censor(), but draws outlines: around each view on which a rule fires, and around every
  /// box that a detector finds.
  Image draw(PictureReader& picture);
  Image draw(PictureReader& picture, int frame);

  /// Scores every view with every model, and ignores the block and allow lists. A bad picture does
  /// not throw: the observation has the error.
  Observation observe(PictureReader& picture);

  /// Makes the result for a picture that could not be handed to moderate(), such as a file that
  /// failed to open. If `sha256` is on a list, that list decides the verdict.
  [[nodiscard]] Moderation refuse(const Error& error, std::string sha256 = {}) const;

  /// The policy in force, as settle_policy() returns it.
  [[nodiscard]] const Policy& policy() const noexcept;
  [[nodiscard]] std::span<const Juror> jurors() const noexcept;
  /// A model's set-up. Open a PictureReader for this moderator with the set-up's `limits`, which
  /// confine the decoder unless the options chose Decoders::in_process.
  [[nodiscard]] const Predictor::Setup& setup(std::size_t model = 0) const noexcept;
  [[nodiscard]] const Lists& lists() const noexcept;

  /// A SHA-256 of everything but the picture that a result depends on: the models with their labels
  /// and preprocessing, the policy, the lists and the limits. Store it with your results: if it
  /// changes, they are out of date.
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
/// Any number of threads may call an assessment at once, so see() may be left to the thread that
/// runs a batch.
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

  /// The views of a picture for one model. Only one thread at a time may use this object.
  class INFER_API Tasks {
   public:
    Tasks(Tasks&& other) noexcept;
    ~Tasks();

    /// Decodes the next view. Returns nothing after the last view, after a `block`, or after an
    /// error, which goes into the assessment's result.
    std::optional<Task> next();

   private:
    friend class Assessment;
    struct INFER_HIDDEN Source;
    INFER_HIDDEN explicit Tasks(std::unique_ptr<Source> source);
    std::unique_ptr<Source> source_;
  };

  /// The result keeps the `top` best predictions. 0 keeps all, and the default is the moderator's
  /// own `top`.
  explicit Assessment(const Moderator& moderator, std::optional<std::size_t> top = {});
  Assessment(Assessment&& other) noexcept;
  Assessment& operator=(Assessment&& other) noexcept;
  ~Assessment();

  /// Sets the file's SHA-256, so that the lists apply even if the file cannot be opened. Without
  /// this call, tasks() computes the hash.
  void identify(std::string sha256);

  /// The views for the next model that the verdict needs. The picture and the assessment must
  /// outlive the result.
  Tasks tasks(PictureReader& picture);

  /// Records the answer for one view. Views may arrive in any order. A classifier's answer must
  /// hold every class, as it does with `top = 0`.
  void see(const Step& step, const Answer& answer, const Placement& placement);

  void fail(const Error& error);

  /// True if every task so far has been seen, and the verdict needs another model. Then call
  /// tasks() again with the same picture.
  [[nodiscard]] bool wants_more() const;

  /// The verdict. If views that it needs have not been seen yet, the result has an error.
  [[nodiscard]] Moderation result() const;

 private:
  class INFER_HIDDEN State;
  std::unique_ptr<State> state_;
};

}  // namespace infer
