#include "moderation/moderator.h"

#include <algorithm>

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

}  // namespace

Moderator::Moderator(const Model& model, const Policy& policy, const ClassifierOptions& options)
    : Moderator(Classifier(model, options), policy) {}

Moderator::Moderator(const Classifier& classifier, const Policy& policy)
    : state_(guarded([&] {
        if (classifier.setup().is_guessed) {
          fail(ErrorCode::bad_config,
               "no verdict on a guess: nothing says how the model wants its pixels. Give --preset, "
               "or --mean and --std, with --scale unless that is 1/255");
        }
        return std::make_unique<State>(Pipeline::of(classifier).stages,
                                       std::make_shared<Judge>(policy, classifier.setup().labels));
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
  assessment.prepare(picture, [&](const Assessment::Step& step, const Tensor& input) {
    const std::vector<Ranking> rankings = pipeline.classify({&input, 1}, 0);
    assessment.see(step, rankings[0], pipeline.placement());
  });
  return assessment.result();
}

Moderation Moderator::refuse(const Error& error) const {
  Assessment assessment(*this);
  assessment.fail(error);
  return assessment.result();
}

Verdict Moderator::judge(std::span<const Prediction> every_class) const {
  return guarded([&] {
    return std::ranges::max(state_->judge->findings(every_class), {}, &Judge::Finding::verdict)
        .verdict;
  });
}

const Policy& Moderator::policy() const noexcept { return state_->judge->policy(); }

const Classifier::Setup& Moderator::setup() const noexcept {
  return state_->pipeline.stages->setup;
}

}  // namespace infer
