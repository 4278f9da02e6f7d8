#include "moderation/moderator.h"

namespace infer {
namespace {

std::vector<Juror> jurors_of(std::span<const NamedPredictor> models) {
  if (models.empty()) fail(ErrorCode::bad_argument, "a moderator needs a model");
  std::vector<Juror> jurors;
  for (const NamedPredictor& model : models) {
    const Predictor::Setup& setup = model.predictor.setup();
    if (setup.task != ModelTask::classes && setup.task != ModelTask::boxes) {
      fail(ErrorCode::bad_config, "a verdict needs classes or boxes, and the model gives {}",
           setup.output_summary);
    }
    if (setup.is_guessed) {
      fail(ErrorCode::bad_config,
           "no verdict on a guess: nothing says how the model wants its pixels. Give --preset, "
           "or --mean and --std, with --scale unless that is 1/255");
    }
    jurors.push_back(model.juror());
  }
  return jurors;
}

}  // namespace

Panel::Panel(std::span<const NamedPredictor> models, const Policy& policy)
    : judge(policy, jurors_of(models)),
      block_list(HashList::load(policy.block_list, HashList::Matching::perceptual)),
      allow_list(HashList::load(policy.allow_list, HashList::Matching::exact)) {
  for (const NamedPredictor& model : models) {
    stages.push_back(Pipeline::of(model.predictor).stages);
    digests.push_back(stages.back()->model.digest());
  }
}

Views::Settings Panel::view_settings(std::size_t model) const {
  return {.frames = *judge.policy().frames,
          .most_views = stages[0]->setup.limits.views,
          .threads = stages[model]->model.threads(),
          .turns = judge.policy().turns};
}

Predictor::Input Panel::input_of(std::size_t model, Views::View& view) const {
  Predictor::Input input{std::move(view.input), static_cast<int>(view.area.width),
                         static_cast<int>(view.area.height), judge.min_score(model)};
  if (view.turns % 2 == 1) std::swap(input.width, input.height);
  return input;
}

Moderation::View describe(const Views::View& view) {
  const auto [left, top, width, height] = view.area;
  return {view.name,
          {static_cast<int>(left), static_cast<int>(top), static_cast<int>(width),
           static_cast<int>(height)},
          view.turns};
}

Box within(const Moderation::View& view, const Box& box) {
  auto [left, top, width, height] = box;
  for (int turns = view.turns; turns > 0; --turns) {
    const int across = view.box[turns % 2 == 1 ? 3 : 2];
    left = std::exchange(top, across - left - width);
    std::swap(width, height);
  }
  return {view.box[0] + left, view.box[1] + top, width, height};
}

Identity identity_of(const PictureReader& picture) {
  return {"", std::string(picture.format()), picture.width(), picture.height()};
}

}  // namespace infer
