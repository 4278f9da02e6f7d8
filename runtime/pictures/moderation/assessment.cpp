#include <algorithm>
#include <map>
#include <mutex>

#include "pictures/moderation/moderator.h"

namespace infer {

/// Views count in their own order, up to the first that blocks, so the result does not depend on
/// which runs end first. Each model is shown the picture at most once.
class Assessment::State {
 public:
  using Use = std::function<void(const Step&, Predictor::Input)>;

  State(std::shared_ptr<const ModerationSetup> shared, std::optional<std::size_t> top)
      : shared_(std::move(shared)), top_(top.value_or(shared_->stages[0]->top)) {}

  /// A file's own hash on the block list comes first, and a look-alike's last.
  void identify(std::string sha256) {
    const std::scoped_lock lock(mutex_);
    identity_.sha256 = std::move(sha256);
    const auto is_on = [&](const auto& list) { return list && list->has(identity_.sha256); };
    if (is_on(shared_->block_list) || is_on(shared_->allow_list)) {
      listing_ = {is_on(shared_->block_list) ? Verdict::block : Verdict::allow, {identity_.sha256}};
    }
  }

  void prepare(PictureReader& picture, const Use& use) {
    std::unique_lock lock(mutex_);
    Identity known = identity_of(picture);
    known.sha256 = identity_.sha256;
    identity_ = std::move(known);
    if (shown_.empty()) frames_.total = picture.frames();
    const bool is_hashed = !identity_.sha256.empty();
    const std::vector<std::size_t> models = unshown_models();
    is_preparing_ = true;
    lock.unlock();
    if (!is_hashed) identify(picture.sha256());
    for (const std::size_t model : models) {
      if (!show(picture, model, use)) return;
    }
    lock.lock();
    is_preparing_ = false;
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
    return !is_over() && has_seen_all() && !unshown_models().empty();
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

  /// False if that has ended the work.
  bool show(PictureReader& picture, std::size_t model, const Use& use) {
    std::unique_lock lock(mutex_);
    if (is_over()) return false;
    Views::Settings settings = shared_->view_settings(model);
    settings.hashes = shown_.empty() && shared_->block_list;
    lock.unlock();
    Views views(FrameSource::of(picture), shared_->stages[model]->preparer, settings);
    while (std::optional<Views::View> view = views.next()) {
      const auto match = view->hashes ? shared_->block_list->nearest(*view->hashes) : std::nullopt;
      lock.lock();
      const Step step{given_++,    model,         views.frames_seen(),
                      view->frame, view->seconds, describe(*view)};
      if (match) listing_ = {Verdict::block, *match, step};
      lock.unlock();
      if (!match) use(step, shared_->input_of(model, *view));
      const std::scoped_lock until_next(mutex_);
      if (is_over()) return false;
    }
    lock.lock();
    if (shown_.empty()) frames_ = {.seen = views.frames_seen(), .total = picture.frames()};
    shown_.push_back(model);
    return true;
  }

  [[nodiscard]] std::vector<std::size_t> unshown_models() const {
    std::vector<std::size_t> models;
    for (std::size_t model = 0; model < shared_->stages.size(); ++model) {
      if (std::ranges::count(shown_, model) == 0 && judge_.needs(model, identity_, highest_))
        models.push_back(model);
    }
    return models;
  }

  [[nodiscard]] bool is_blocked() const { return judge_.is_blocked(identity_, highest_); }
  [[nodiscard]] bool is_over() const { return listing_ || error_ || is_blocked(); }
  [[nodiscard]] bool has_seen_all() const { return !is_preparing_ && counted_ == given_; }

  /// It cannot fail.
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
      if (!error_ && (!has_seen_all() || !unshown_models().empty())) {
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
  std::vector<std::size_t> shown_;  // The models that have been given all their views.
  bool is_preparing_ = false;
  int given_ = 0;
  int counted_ = 0;
  std::map<int, std::shared_ptr<const Sight>> early_;  // Those that wait for an earlier one.
  Judge::Scores highest_ = judge_.blank();
  std::vector<std::shared_ptr<const Sight>> worst_{highest_.size()};  // Which gave each.
  std::shared_ptr<const Sight> first_;
  Moderation::Frames frames_;  // Once a model has been given them all.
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

bool Assessment::wants_more() const {
  return guarded([&] { return state_->wants_more(); });
}

Moderation Assessment::result() const {
  return guarded([&] { return state_->result(); });
}

}  // namespace infer
