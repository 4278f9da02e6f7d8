// Copies of a picture, with what the rules find in one of its frames blurred or outlined.
#include "pictures/moderation/view_stream.h"
#include "pictures/vision/marks.h"

namespace infer {
namespace {

struct Region {
  Detection found;
  bool offends;
};

/// The regions to mark: a detector's boxes, and the views that a classifier's rule or the block
/// list flags.
class Regions {
 public:
  /// `shown` is that frame.
  Regions(PictureReader& picture, int frame, const Image& shown, const ModerationSetup& shared,
          std::deque<Pipeline>& pipelines)
      : shared_(shared), identity_(identity_of(picture)) {
    const std::string sha256 = picture.sha256();
    if (shared.block_list && shared.block_list->has(sha256)) {
      listed_.push_back({{.box = {0, 0, shown.width, shown.height}}, true});
    } else if (shared.allow_list && shared.allow_list->has(sha256)) {
      return;
    }
    for (std::size_t model = 0; model < pipelines.size(); ++model) {
      ViewStream stream(shared, picture, model,
                        {.only_frame = frame, .matches_block_list = model == 0});
      for (ScoredViews views(stream, pipelines); auto scored = views.next();)
        note(scored->view, std::move(scored->answer));
    }
  }

  [[nodiscard]] std::vector<Region> all() const {
    const Judge& judge = shared_.judge;
    std::vector<Region> regions = listed_;
    for (const Sight& sight : sights_) {
      const auto any_rule = [&](const auto& objects) {
        for (std::size_t i = 0; i < highest_.size(); ++i) {
          if (sight.scores[i] && judge.fires(i, highest_) && objects(i)) return true;
        }
        return false;
      };
      for (const Detection& found : sight.detections) {
        regions.push_back({found, any_rule([&](std::size_t i) {
                             return judge.has_class(i, found.index) &&
                                    judge.verdict_of(i, found.score) != Verdict::allow;
                           })});
      }
      if (!sight.has_boxes && any_rule([&](std::size_t i) {
            return judge.verdict_of(i, *sight.scores[i]) != Verdict::allow;
          })) {
        regions.push_back({{.box = sight.box}, true});
      }
    }
    return regions;
  }

 private:
  struct Sight {
    Box box;
    bool has_boxes;
    Judge::Scores scores;
    std::vector<Detection> detections;
  };

  void note(const ViewStream::View& view, Answer answer) {
    const Judge& judge = shared_.judge;
    const std::size_t model = view.step.model;
    const Moderation::View& place = view.step.view;
    if (view.match) listed_.push_back({{.box = place.box}, true});
    if (answer.error) throw Error(*answer.error);
    for (Detection& found : answer.detections) found.box = within(place, found.box);
    sights_.push_back({place.box, judge.jurors()[model].has_boxes,
                       judge.rule_scores(model, identity_, judge.class_scores(model, answer)),
                       answer.detections});
    keep_highest(highest_, sights_.back().scores);
  }

  const ModerationSetup& shared_;
  Identity identity_;
  Judge::Scores highest_ = shared_.judge.blank();
  std::vector<Sight> sights_;
  std::vector<Region> listed_;
};

}  // namespace

Image Moderator::censor(PictureReader& picture) { return censor(picture, 0); }

Image Moderator::censor(PictureReader& picture, int frame) {
  return guarded([&] {
    Image image = as_shown(picture, frame);
    for (const auto& [found, offends] :
         Regions(picture, frame, image, *state_->shared, state_->pipelines).all()) {
      if (offends) blur(image, found.box);
    }
    return image;
  });
}

Image Moderator::draw(PictureReader& picture) { return draw(picture, 0); }

Image Moderator::draw(PictureReader& picture, int frame) {
  return guarded([&] {
    Image image = as_shown(picture, frame);
    std::vector<Detection> all;
    for (const Region& region :
         Regions(picture, frame, image, *state_->shared, state_->pipelines).all())
      all.push_back(region.found);
    outline_all(image, all);
    return image;
  });
}

}  // namespace infer
