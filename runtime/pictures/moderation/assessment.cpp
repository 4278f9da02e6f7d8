#include <algorithm>
#include <map>
#include <mutex>

#include "pictures/moderation/view_stream.h"

namespace infer {

/// Views are counted in the order in which they were prepared, up to the first that blocks, so the
/// result does not depend on which runs finish first. Each model is shown the picture at most once.
class Assessment::State {
 public:
  State(std::shared_ptr<const ModerationSetup> shared, std::optional<std::size_t> top)
      : shared_(std::move(shared)), top_(top.value_or(shared_->stages[0]->top)) {}

  /// Checks the SHA-256 against the lists, where the block list wins. PDQ matches are checked
  /// later, for each view.
  void identify(std::string sha256) {
    const std::scoped_lock lock(mutex_);
    identity_.sha256 = std::move(sha256);
    const auto is_on = [&](const auto& list) { return list && list->has(identity_.sha256); };
    if (is_on(shared_->block_list) || is_on(shared_->allow_list)) {
      listing_ = {is_on(shared_->block_list) ? Verdict::block : Verdict::allow, {identity_.sha256}};
    }
  }

  /// Nothing if the verdict needs no further model.
  std::optional<ViewStream> open(PictureReader& picture) {
    std::unique_lock lock(mutex_);
    Identity known = identity_of(picture);
    known.sha256 = identity_.sha256;
    identity_ = std::move(known);
    if (shown_.empty()) frames_.total = picture.frames();
    if (identity_.sha256.empty()) {
      lock.unlock();
      identify(picture.sha256());
      lock.lock();
    }
    showing_ = next_model();
    if (is_over() || !showing_) return std::nullopt;
    const std::size_t model = *showing_;
    const ViewStream::Settings settings{.matches_block_list = shown_.empty()};
    lock.unlock();
    return std::optional<ViewStream>(std::in_place, *shared_, picture, model, settings);
  }

  std::optional<Task> next(ViewStream& views, const PictureReader& picture) {
    std::unique_lock lock(mutex_);
    if (is_over()) return std::nullopt;
    lock.unlock();
    std::optional<ViewStream::View> view = views.next();
    lock.lock();
    if (!view) {
      if (shown_.empty()) frames_ = {.seen = views.frames_seen(), .total = picture.frames()};
      shown_.push_back(showing_.value());
      showing_.reset();
      return std::nullopt;
    }
    view->step.number = given_++;
    if (!view->match) return std::move(*view);
    listing_ = {Verdict::block, *view->match, view->step};
    return std::nullopt;
  }

  void see(const Step& step, const Answer& answer, const Placement& placement) {
    const auto sight = std::make_shared<Sight>(Sight{step, judge_.blank(), answer, placement});
    const std::vector<float> class_scores = judge_.class_scores(step.model, answer);
    std::vector<Prediction>& predictions = sight->answer.predictions;
    if (top_ > 0 && top_ < predictions.size()) predictions.resize(top_);
    std::erase_if(predictions, [&](const Prediction& p) {
      return p.score < shared_->stages[step.model]->min_score;
    });
    for (Detection& found : sight->answer.detections) found.box = within(step.view, found.box);
    const std::scoped_lock lock(mutex_);
    sight->scores = judge_.rule_scores(step.model, identity_, class_scores);
    early_.emplace(step.number, sight);
    while (!is_blocked() && early_.contains(counted_)) count(early_.extract(counted_).mapped());
  }

  void fail(const Error& error) {
    const std::scoped_lock lock(mutex_);
    if (!error_) error_ = error;
  }

  [[nodiscard]] bool wants_more() const {
    const std::scoped_lock lock(mutex_);
    return !is_over() && has_seen_all() && next_model();
  }

  [[nodiscard]] Moderation result() const {
    const std::scoped_lock lock(mutex_);
    Moderation result = listing_ ? listed() : judged();
    result.identity = identity_;
    result.model_digest = shared_->digests[result.model];
    result.policy_digest = judge_.digest();
    return result;
  }

 private:
  struct Sight {
    Step step;
    Judge::Scores scores;
    Answer answer;
    Placement placement;
  };
  struct Listing {
    Verdict verdict;
    Moderation::Match match;
    Step step{};
  };

  [[nodiscard]] std::optional<std::size_t> next_model() const {
    for (std::size_t model = 0; model < shared_->stages.size(); ++model) {
      if (std::ranges::count(shown_, model) == 0 && judge_.needs(model, identity_, highest_))
        return model;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_blocked() const { return judge_.is_blocked(identity_, highest_); }
  [[nodiscard]] bool is_over() const { return listing_ || error_ || is_blocked(); }
  [[nodiscard]] bool has_seen_all() const { return !showing_ && counted_ == given_; }

  /// Never throws, so a view is never half counted.
  void count(const std::shared_ptr<const Sight>& sight) {
    for (std::size_t rule = 0; rule < highest_.size(); ++rule) {
      if (sight->scores[rule] <= highest_[rule]) continue;
      highest_[rule] = sight->scores[rule];
      worst_[rule] = sight;
    }
    if (counted_++ == 0) first_ = sight;
    if (sight->step.model == first_->step.model) frames_counted_ = sight->step.frames_seen;
  }

  static void place(const Step& step, Moderation& result) {
    result.frames.worst = step.frame;
    result.frames.worst_seconds = step.seconds;
    result.view = step.view;
  }

  [[nodiscard]] Moderation listed() const {
    const auto& [verdict, match, step] = *listing_;
    Moderation result{.verdict = verdict,
                      .rule = std::string(verdict == Verdict::block ? Policy::block_list_rule
                                                                    : Policy::allow_list_rule),
                      .frames = {step.frames_seen, frames_.total},
                      .views = step.number,
                      .match = match};
    place(step, result);
    return result;
  }

  [[nodiscard]] Moderation judged() const {
    Moderation result{.frames = {frames_counted_, frames_.total}, .views = counted_};
    if (!is_blocked()) {
      result.error = error_;
      if (!error_ && (!has_seen_all() || next_model())) {
        result.error =
            Error(ErrorCode::bad_argument, "not every view of the picture has been seen");
      }
      if (!result.error) result.frames = frames_;
    }
    const std::optional<std::size_t> rule = judge_.decide(highest_, result);
    if (!rule) return result;
    const Sight& worst = *worst_[*rule];
    place(worst.step, result);
    result.placement = worst.placement;
    result.embedding = first_->answer.embedding;
    if (result.error) return result;
    result.predictions = worst.answer.predictions;
    result.detections = worst.answer.detections;
    return result;
  }

  const std::shared_ptr<const ModerationSetup> shared_;
  const Judge& judge_ = shared_->judge;
  const std::size_t top_;

  mutable std::mutex mutex_;
  Identity identity_;
  std::optional<Listing> listing_;
  std::optional<Error> error_;
  std::vector<std::size_t> shown_;      // The models that have been given all their views.
  std::optional<std::size_t> showing_;  // The model whose views are being made.
  int given_ = 0;
  int counted_ = 0;
  // Scored views that wait for an earlier view, by their numbers.
  std::map<int, std::shared_ptr<const Sight>> early_;
  Judge::Scores highest_ = judge_.blank();
  // The view that gave each rule's highest score.
  std::vector<std::shared_ptr<const Sight>> worst_{highest_.size()};
  std::shared_ptr<const Sight> first_;
  Moderation::Frames frames_;  // Set once a model has been given every frame.
  int frames_counted_ = 0;
};

Assessment::Assessment(const Moderator& moderator, std::optional<std::size_t> top)
    : state_(guarded([&] { return std::make_unique<State>(moderator.state_->shared, top); })) {}

Assessment::Assessment(Assessment&& other) noexcept = default;
Assessment& Assessment::operator=(Assessment&& other) noexcept = default;
Assessment::~Assessment() = default;

void Assessment::identify(std::string sha256) {
  guarded([&] { state_->identify(std::move(sha256)); });
}

struct Assessment::Tasks::Source {
  Source(State& state, PictureReader& reader)
      : assessment(state), picture(reader), views(state.open(reader)) {}

  State& assessment;
  const PictureReader& picture;
  std::optional<ViewStream> views;
};

Assessment::Tasks::Tasks(std::unique_ptr<Source> source) : source_(std::move(source)) {}
Assessment::Tasks::Tasks(Tasks&& other) noexcept = default;
Assessment::Tasks::~Tasks() = default;

Assessment::Tasks Assessment::tasks(PictureReader& picture) {
  try {
    const FloatMode float_mode;
    return Tasks(std::make_unique<Tasks::Source>(*state_, picture));
  } catch (const std::exception&) {
    fail(current_error());
    return Tasks(nullptr);
  }
}

std::optional<Assessment::Task> Assessment::Tasks::next() {
  if (!source_ || !source_->views) return std::nullopt;
  try {
    const FloatMode float_mode;
    if (auto task = source_->assessment.next(*source_->views, source_->picture)) return task;
  } catch (const std::exception&) {
    source_->assessment.fail(current_error());
  }
  source_.reset();
  return std::nullopt;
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

bool Assessment::wants_more() const {
  return guarded([&] { return state_->wants_more(); });
}

Moderation Assessment::result() const {
  return guarded([&] { return state_->result(); });
}

}  // namespace infer
