// From a picture to its views, and from those to a model's answers. Verdicts, observations and
// copies all read these two streams.
#pragma once

#include <deque>
#include <exception>

#include "pictures/moderation/moderator.h"
#include "pictures/vision/views/views.h"

namespace infer {

/// The views that one model is shown of a picture, in order.
class ViewStream {
 public:
  struct Settings {
    std::optional<int> only_frame{};
    bool matches_block_list = false;
    float faintest_box = 1;  ///< Boxes that score this much are kept, even if no rule needs them.
  };
  struct View : Assessment::Task {
    std::optional<Moderation::Match> match{};  ///< The block list's entry for a look-alike.
  };

  /// `setup` and `picture` must outlive the stream.
  ViewStream(const ModerationSetup& setup, PictureReader& picture, std::size_t model,
             Settings settings);

  /// Throws for a bad picture.
  std::optional<View> next();

  [[nodiscard]] int frames_seen() const { return views_.frames_seen(); }

 private:
  const ModerationSetup& setup_;
  std::size_t model_;
  float min_score_;
  Views views_;
};

/// A box that was found in `view`, in the pixels of the whole frame.
Box within(const Moderation::View& view, const Box& box);

/// The views of a ViewStream or of Assessment::Tasks, each with its answer for every class.
///
/// The first view runs alone, since most pictures have no other. On a GPU the rest run in batches.
/// If the source throws, the views before the fault are still given.
template <typename Source>
class ScoredViews {
 public:
  using View = typename decltype(std::declval<Source>().next())::value_type;
  struct Scored {
    View view;
    Answer answer;
    Placement placement;
  };

  /// `pipelines` has one for each model.
  ScoredViews(Source& source, std::deque<Pipeline>& pipelines)
      : source_(source), pipelines_(pipelines) {}

  std::optional<Scored> next() {
    if (scored_.empty() && !has_ended_) score(take_batch());
    if (scored_.empty() && fault_) std::rethrow_exception(fault_);
    if (scored_.empty()) return std::nullopt;
    Scored first = std::move(scored_.front());
    scored_.pop_front();
    return first;
  }

 private:
  static constexpr std::size_t gpu_batch = 16;

  std::vector<View> take_batch() {
    std::vector<View> views;
    try {
      while (views.size() < batch_ && !has_ended_) {
        std::optional<View> view = source_.next();
        has_ended_ = !view;
        if (view) views.push_back(std::move(*view));
      }
    } catch (const std::exception&) {
      fault_ = std::current_exception();
      has_ended_ = true;
    }
    return views;
  }

  void score(std::vector<View> views) {
    if (views.empty()) return;
    std::vector<Predictor::Input> inputs;
    inputs.reserve(views.size());
    for (const View& view : views) inputs.push_back(view.input);
    Pipeline& pipeline = pipelines_[views[0].step.model];
    std::vector<Answer> answers = pipeline.predict(inputs, 0);
    const Placement placement = pipeline.placement();
    batch_ = placement.device == "cpu" ? 1 : gpu_batch;
    for (std::size_t i = 0; i < views.size(); ++i)
      scored_.push_back({std::move(views[i]), std::move(answers[i]), placement});
  }

  Source& source_;
  std::deque<Pipeline>& pipelines_;
  std::deque<Scored> scored_;
  std::size_t batch_ = 1;
  bool has_ended_ = false;
  std::exception_ptr fault_;
};

}  // namespace infer
