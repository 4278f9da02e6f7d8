#include <algorithm>
#include <mutex>
#include <tuple>

#include "moderation/moderator.h"
#include "vision/views/even_frames.h"

namespace infer {

class Assessment::State {
  template <typename Body>
  auto locked(const Body& body) {
    const std::scoped_lock lock(mutex_);
    return body();
  }

 public:
  State(const Moderator::State& moderator, std::optional<std::size_t> top)
      : stages_(moderator.pipeline.stages),
        judge_(moderator.judge),
        top_(top.value_or(stages_->top)) {}

  void prepare(PictureReader& picture, const std::function<void(const View&, Tensor)>& use) {
    const Preparer& preparer = stages_->preparer;
    EvenFrames views({picture, preparer.least_size()}, *judge_->policy().frames);
    locked([&] { worst_.frames.total = picture.frames(); });
    int count = 0;
    while (std::optional<Frame> frame = views.next()) {
      const View view{frame->index, frame->seconds};
      Tensor input = preparer.compact(frame->picture);
      frame.reset();  // Its pixels need not wait for the model.
      use(view, std::move(input));
      ++count;
      if (locked([&] { return worst_.error.has_value(); })) return;
    }
    locked([&] { needed_views_ = count; });
  }

  void see(const View& view, std::span<const Prediction> every_class, const Placement& placement) {
    const std::vector<Rule>& rules = judge_->policy().rules;
    const std::vector<Judge::Finding> findings = judge_->findings(every_class);
    const auto best =
        every_class.first(top_ > 0 ? std::min(top_, every_class.size()) : every_class.size());
    const std::scoped_lock lock(mutex_);
    worst_.rule_scores.resize(rules.size());
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const auto [score, verdict] = findings[i];
      worst_.rule_scores[i] = {rules[i].name, std::max(worst_.rule_scores[i].score, score)};
      if (worst_.score && std::tuple(verdict, score, -view.frame) <=
                              std::tuple(worst_.verdict, *worst_.score, -worst_.frames.worst)) {
        continue;
      }
      worst_.verdict = verdict;
      worst_.rule = verdict == Verdict::allow ? "" : rules[i].name;
      worst_.score = score;
      worst_.frames.worst = view.frame;
      worst_.frames.worst_seconds = view.seconds;
      worst_.predictions.assign(best.begin(), best.end());
      worst_.placement = placement;
    }
    ++worst_.frames.seen;
  }

  void fail(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!worst_.error) worst_.error = error;
  }

  [[nodiscard]] Moderation result() const {
    const std::scoped_lock lock(mutex_);
    Moderation result = worst_;
    if (!result.error && needed_views_ != result.frames.seen) {
      result.error = Error(ErrorCode::bad_argument, "not every view of the picture has been seen");
    }
    if (!result.error) return result;
    result.predictions.clear();
    if (const Verdict on_error = *judge_->policy().on_error; result.verdict < on_error) {
      result.verdict = on_error;
      result.rule = Policy::error_rule;
      result.score.reset();
    }
    return result;
  }

 private:
  std::shared_ptr<const Stages> stages_;
  std::shared_ptr<const Judge> judge_;
  std::size_t top_;
  mutable std::mutex mutex_;
  std::optional<int> needed_views_;  // Known once the last has been prepared.
  Moderation worst_{.verdict = Verdict::allow};
};

Assessment::Assessment(const Moderator& moderator, std::optional<std::size_t> top)
    : state_(guarded([&] { return std::make_unique<State>(*moderator.state_, top); })) {}

Assessment::Assessment(Assessment&& other) noexcept = default;
Assessment& Assessment::operator=(Assessment&& other) noexcept = default;
Assessment::~Assessment() = default;

void Assessment::prepare(PictureReader& picture,
                         const std::function<void(const View&, Tensor)>& use) {
  try {
    guarded([&] { state_->prepare(picture, use); });
  } catch (const std::exception&) {
    fail(current_error());
  }
}

void Assessment::see(const View& view, const Ranking& ranking, const Placement& placement) {
  if (ranking.error) return fail(*ranking.error);
  try {
    guarded([&] { state_->see(view, ranking.predictions, placement); });
  } catch (const Error& error) {
    fail(error);
  }
}

void Assessment::fail(const Error& error) { state_->fail(error); }

Moderation Assessment::result() const {
  return guarded([&] { return state_->result(); });
}

}  // namespace infer
