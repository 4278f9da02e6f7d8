#include "moderation/moderator.h"

#include <algorithm>

#include "vision/marks.h"
#include "vision/views/views.h"

namespace infer {
namespace {

/// `open()` gives the reader.
template <typename Open>
Moderation moderate_opened(Moderator& moderator, const Open& open) {
  try {
    PictureReader picture = open();
    return moderator.moderate(picture);
  } catch (const Error& error) {
    return moderator.refuse(error);
  }
}

Verdict worst_of(const std::vector<Judge::Finding>& findings) {
  return std::ranges::max(findings, {}, &Judge::Finding::verdict).verdict;
}

struct Region {
  Detection found;
  bool offends;
};

/// In every view of the first frame: a detector's boxes, or the views that a classifier objects to.
std::vector<Region> regions_of(PictureReader& picture, Pipeline& pipeline, const Judge& judge) {
  const Stages& stages = *pipeline.stages;
  Views views(
      FrameSource::of(picture), stages.preparer,
      {.frames = 0, .most_views = stages.setup.limits.views, .threads = 1, .is_first_only = true});
  std::vector<Region> regions;
  while (std::optional<Views::View> view = views.next()) {
    const Box box = box_of(view->area);
    const Predictor::Input input{std::move(view->input), box[2], box[3], judge.min_score()};
    const Answer answer = pipeline.predict({&input, 1}, 0)[0];
    if (answer.error) throw Error(*answer.error);
    for (Detection found : answer.detections) {
      found.box = within(box, found.box);
      regions.push_back({found, judge.objects_to(found)});
    }
    if (stages.setup.task == ModelTask::classes &&
        worst_of(judge.findings(answer)) != Verdict::allow) {
      regions.push_back({{.box = box}, true});
    }
  }
  return regions;
}

}  // namespace

Moderator::Moderator(const Model& model, const Policy& policy, const ClassifierOptions& options)
    : Moderator(Predictor(model, options), policy) {}

Moderator::Moderator(const Predictor& predictor, const Policy& policy)
    : state_(guarded([&] {
        if (predictor.setup().is_guessed) {
          fail(ErrorCode::bad_config,
               "no verdict on a guess: nothing says how the model wants its pixels. Give --preset, "
               "or --mean and --std, with --scale unless that is 1/255");
        }
        return std::make_unique<State>(Pipeline::of(predictor).stages,
                                       std::make_shared<Judge>(policy, predictor.setup()));
      })) {}

Moderator::Moderator(const Moderator& other)
    : state_(guarded([&] {
        return std::make_unique<State>(other.state_->pipeline.stages, other.state_->judge);
      })) {}

Moderator& Moderator::operator=(const Moderator& other) {
  if (this != &other) *this = Moderator(other);
  return *this;
}

Moderator::Moderator(Moderator&& other) noexcept = default;
Moderator& Moderator::operator=(Moderator&& other) noexcept = default;
Moderator::~Moderator() = default;

Moderation Moderator::moderate(Bytes picture) {
  return moderate_opened(*this, [&] { return PictureReader(picture, setup().limits); });
}

Moderation Moderator::moderate_file(const std::filesystem::path& path) {
  return moderate_opened(*this, [&] { return PictureReader::open(path, setup().limits); });
}

Moderation Moderator::moderate(PictureReader& picture) {
  Pipeline& pipeline = state_->pipeline;
  Assessment assessment(*this);
  assessment.prepare(picture, [&](const Assessment::Step& step, const Predictor::Input& input) {
    const std::vector<Answer> answers = pipeline.predict({&input, 1}, 0);
    assessment.see(step, answers[0], pipeline.placement());
  });
  return assessment.result();
}

Image Moderator::censor(PictureReader& picture) {
  return guarded([&] {
    const std::vector<Region> regions = regions_of(picture, state_->pipeline, *state_->judge);
    Image image = as_shown(picture);
    for (const auto& [found, offends] : regions) {
      if (offends) blur(image, found.box);
    }
    return image;
  });
}

Image Moderator::draw(PictureReader& picture) {
  return guarded([&] {
    std::vector<Detection> all;
    for (const Region& region : regions_of(picture, state_->pipeline, *state_->judge))
      all.push_back(region.found);
    return infer::draw(picture, all);
  });
}

Moderation Moderator::refuse(const Error& error) const {
  Assessment assessment(*this);
  assessment.fail(error);
  return assessment.result();
}

Verdict Moderator::judge(std::span<const Prediction> every_class) const {
  return guarded([&] {
    return worst_of(
        state_->judge->findings({.predictions = {every_class.begin(), every_class.end()}}));
  });
}

const Policy& Moderator::policy() const noexcept { return state_->judge->policy(); }

const Predictor::Setup& Moderator::setup() const noexcept { return state_->pipeline.stages->setup; }

}  // namespace infer
