#include <algorithm>
#include <map>
#include <mutex>
#include <tuple>

#include "moderation/moderator.h"
#include "vision/views/views.h"

namespace infer {

/// Views count in their own order, up to the first that blocks, so the result does not depend on
/// which runs end first.
class Assessment::State {
 public:
  State(const Moderator::State& moderator, std::optional<std::size_t> top)
      : stages_(moderator.pipeline.stages),
        judge_(moderator.judge),
        top_(top.value_or(stages_->top)) {}

  void prepare(PictureReader& picture,
               const std::function<void(const Step&, Predictor::Input)>& use) {
    std::unique_lock lock(mutex_);
    worst_.frames.total = picture.frames();
    lock.unlock();
    Views views(FrameSource::of(picture), stages_->preparer,
                {*judge_->policy().frames, stages_->setup.limits.views, stages_->model.threads()});
    int count = 0;
    while (std::optional<Views::View> view = views.next()) {
      const Box box = box_of(view->area);
      use({count++, views.frames_seen(), view->frame, view->seconds, {std::move(view->name), box}},
          {std::move(view->input), box[2], box[3], judge_->min_score()});
      const std::scoped_lock until_next(mutex_);
      if (error_ || is_blocked()) return;
    }
    lock.lock();
    needed_views_ = count;
    whole_ = {.seen = views.frames_seen(), .total = picture.frames()};
  }

  void see(const Step& step, const Answer& answer, const Placement& placement) {
    Sight sight{
        step,     judge_->findings(answer), answer.predictions, answer.detections, answer.embedding,
        placement};
    if (top_ > 0 && top_ < sight.predictions.size()) sight.predictions.resize(top_);
    std::erase_if(sight.predictions,
                  [&](const Prediction& p) { return p.score < stages_->min_score; });
    for (Detection& found : sight.detections) found.box = within(step.view.box, found.box);
    const std::scoped_lock lock(mutex_);
    early_.emplace(step.number, std::move(sight));
    while (!is_blocked() && early_.contains(worst_.views))
      count(early_.extract(worst_.views).mapped());
  }

  void fail(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
  }

  [[nodiscard]] Moderation result() const {
    const std::scoped_lock lock(mutex_);
    Moderation result = worst_;
    if (is_blocked()) return result;
    result.error = error_;
    if (!error_ && needed_views_ == worst_.views) {
      result.frames.seen = whole_.seen;
      result.frames.total = whole_.total;
      return result;
    }
    if (!error_)
      result.error = Error(ErrorCode::bad_argument, "not every view of the picture has been seen");
    result.predictions.clear();
    result.detections.clear();
    if (const Verdict on_error = *judge_->policy().on_error; result.verdict < on_error) {
      result.verdict = on_error;
      result.rule = Policy::error_rule;
      result.score.reset();
    }
    return result;
  }

 private:
  struct Sight {
    Step step;
    std::vector<Judge::Finding> findings;
    std::vector<Prediction> predictions;
    std::vector<Detection> detections;
    std::vector<float> embedding;
    Placement placement;
  };

  [[nodiscard]] bool is_blocked() const { return worst_.verdict == Verdict::block; }

  /// The result changes only once nothing can fail.
  void count(Sight& sight) {
    const std::vector<Rule>& rules = judge_->policy().rules;
    while (worst_.rule_scores.size() < rules.size()) {
      worst_.rule_scores.push_back({rules[worst_.rule_scores.size()].name});
    }
    const auto gravity = [](const Judge::Finding& found) {
      return std::tuple(found.verdict, found.score);
    };
    const auto gravest = std::ranges::max_element(sight.findings, {}, gravity);
    if (!worst_.score || gravity(*gravest) > std::tuple(worst_.verdict, *worst_.score)) {
      worst_.rule =
          gravest->verdict == Verdict::allow ? "" : rules[gravest - sight.findings.begin()].name;
      worst_.verdict = gravest->verdict;
      worst_.score = gravest->score;
      worst_.frames.worst = sight.step.frame;
      worst_.frames.worst_seconds = sight.step.seconds;
      worst_.view = std::move(sight.step.view);
      worst_.predictions = std::move(sight.predictions);
      worst_.detections = std::move(sight.detections);
      worst_.placement = std::move(sight.placement);
    }
    for (std::size_t i = 0; i < rules.size(); ++i) {
      worst_.rule_scores[i].score = std::max(worst_.rule_scores[i].score, sight.findings[i].score);
    }
    if (worst_.views == 0) worst_.embedding = std::move(sight.embedding);
    worst_.frames.seen = sight.step.frames_seen;
    ++worst_.views;
  }

  std::shared_ptr<const Stages> stages_;
  std::shared_ptr<const Judge> judge_;
  std::size_t top_;
  mutable std::mutex mutex_;
  std::map<int, Sight> early_;  // Those that wait for an earlier one.
  Moderation worst_{.verdict = Verdict::allow};
  std::optional<Error> error_;
  // Known once the last view has been prepared.
  std::optional<int> needed_views_;
  Moderation::Frames whole_;
};

Assessment::Assessment(const Moderator& moderator, std::optional<std::size_t> top)
    : state_(guarded([&] { return std::make_unique<State>(*moderator.state_, top); })) {}

Assessment::Assessment(Assessment&& other) noexcept = default;
Assessment& Assessment::operator=(Assessment&& other) noexcept = default;
Assessment::~Assessment() = default;

void Assessment::prepare(PictureReader& picture,
                         const std::function<void(const Step&, Predictor::Input)>& use) {
  try {
    guarded([&] { state_->prepare(picture, use); });
  } catch (const std::exception&) {
    fail(current_error());
  }
}

void Assessment::see(const Step& step, const Answer& answer, const Placement& placement) {
  if (answer.error) return fail(*answer.error);
  try {
    guarded([&] { state_->see(step, answer, placement); });
  } catch (const Error& error) {
    fail(error);
  }
}

void Assessment::fail(const Error& error) { state_->fail(error); }

Moderation Assessment::result() const {
  return guarded([&] { return state_->result(); });
}

}  // namespace infer
