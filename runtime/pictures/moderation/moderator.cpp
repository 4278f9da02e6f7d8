#include "pictures/moderation/moderator.h"

#include "infer/hashes.h"

namespace infer {
namespace {

/// `open()` gives the reader, and `hash()` the SHA-256 of what does not open.
template <typename Open, typename Hash>
Moderation moderate_opened(Moderator& moderator, const Open& open, const Hash& hash) {
  try {
    PictureReader picture = open();
    return moderator.moderate(picture);
  } catch (const Error& error) {
    try {
      return moderator.refuse(error, hash());
    } catch (const Error&) {
      return moderator.refuse(error);
    }
  }
}

}  // namespace

Moderator::Moderator(const Model& model, const Policy& policy, const ClassifierOptions& options)
    : Moderator(Predictor(model, options), policy) {}

Moderator::Moderator(const Predictor& predictor, const Policy& policy)
    : Moderator(std::array{NamedPredictor{"", predictor}}, policy) {}

Moderator::Moderator(std::span<const NamedPredictor> models, const Policy& policy)
    : state_(guarded([&] {
        return std::make_unique<State>(std::make_shared<ModerationSetup>(models, policy));
      })) {}

Moderator::Moderator(const Moderator& other)
    : state_(guarded([&] { return std::make_unique<State>(other.state_->shared); })) {}

Moderator& Moderator::operator=(const Moderator& other) {
  if (this != &other) *this = Moderator(other);
  return *this;
}

Moderator::Moderator(Moderator&& other) noexcept = default;
Moderator& Moderator::operator=(Moderator&& other) noexcept = default;
Moderator::~Moderator() = default;

Moderation Moderator::moderate(Bytes picture) {
  return moderate_opened(
      *this, [&] { return PictureReader(picture, setup().limits); },
      [&] { return sha256(picture); });
}

Moderation Moderator::moderate_file(const std::filesystem::path& path) {
  return moderate_opened(
      *this, [&] { return PictureReader::open(path, setup().limits); },
      [&] { return sha256_of_file(path, setup().limits); });
}

Moderation Moderator::moderate(PictureReader& picture) {
  Assessment assessment(*this);
  const auto run = [&](const Assessment::Step& step, const Predictor::Input& input) {
    Pipeline& pipeline = state_->pipelines[step.model];
    const std::vector<Answer> answers = pipeline.predict({&input, 1}, 0);
    assessment.see(step, answers[0], pipeline.placement());
  };
  assessment.prepare(picture, run);
  while (assessment.wants_more()) assessment.prepare(picture, run);
  return assessment.result();
}

Observation Moderator::observe(PictureReader& picture) {
  constexpr float faintest_box = 0.01F;
  const ModerationSetup& shared = *state_->shared;
  Observation observation;
  try {
    guarded([&] {
      observation.identity = identity_of(picture);
      observation.identity.sha256 = picture.sha256();
      for (std::size_t model = 0; model < shared.stages.size(); ++model) {
        Views views(FrameSource::of(picture), shared.stages[model]->preparer,
                    shared.view_settings(model));
        while (std::optional<Views::View> view = views.next()) {
          Predictor::Input input = shared.input_of(model, *view);
          input.min_score = std::min(*input.min_score, faintest_box);
          const Answer answer = state_->pipelines[model].predict({&input, 1}, 0)[0];
          if (answer.error) throw Error(*answer.error);
          observation.views.push_back(
              {model, view->turns != 0, shared.judge.class_scores(model, answer)});
        }
      }
    });
  } catch (const Error& error) {
    observation.error = error;
  }
  return observation;
}

Moderation Moderator::refuse(const Error& error, std::string sha256) const {
  Assessment assessment(*this);
  assessment.identify(std::move(sha256));
  assessment.fail(error);
  return assessment.result();
}

const Policy& Moderator::policy() const noexcept { return state_->shared->judge.policy(); }

std::span<const Juror> Moderator::jurors() const noexcept { return state_->shared->judge.jurors(); }

const Predictor::Setup& Moderator::setup(std::size_t model) const noexcept {
  return state_->shared->setups[model];
}

const Moderator::Lists& Moderator::lists() const noexcept { return state_->shared->lists; }

std::string Moderator::digest() const {
  return guarded([&] { return state_->shared->digest(); });
}

}  // namespace infer
