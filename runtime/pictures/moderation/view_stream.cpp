#include "pictures/moderation/view_stream.h"

namespace infer {

ViewStream::ViewStream(const ModerationSetup& setup, PictureReader& picture, std::size_t model,
                       Settings settings)
    : setup_(setup),
      model_(model),
      min_score_(std::min(setup.judge.min_score(model), settings.faintest_box)),
      views_(FrameSource::of(picture), setup.stages[model]->preparer,
             {.frames = settings.only_frame ? 0 : *setup.judge.policy().frames,
              .most_views = setup.stages[0]->setup.limits.views,
              .threads = setup.stages[model]->model.threads(),
              .only_frame = settings.only_frame,
              .turns = setup.judge.policy().turns,
              .hashes = settings.matches_block_list && setup.block_list}) {}

std::optional<ViewStream::View> ViewStream::next() {
  std::optional<Views::View> view;
  std::optional<Moderation::Match> match;
  do {
    view = views_.next();
    if (!view) return std::nullopt;
    if (view->hashes) match = setup_.block_list->nearest(*view->hashes);
  } while (view->is_only_for_hashes && !match);
  const auto [left, top, width, height] = view->area;
  const Box box{static_cast<int>(left), static_cast<int>(top), static_cast<int>(width),
                static_cast<int>(height)};
  const Assessment::Step step{0,           model_,        frames_seen(),
                              view->frame, view->seconds, {view->name, box, view->turns}};
  Predictor::Input input{std::move(view->input), box[2], box[3], min_score_};
  if (view->turns % 2 == 1) std::swap(input.width, input.height);
  return View{{step, std::move(input)}, std::move(match)};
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

}  // namespace infer
