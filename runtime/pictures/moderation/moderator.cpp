#include "pictures/moderation/moderator.h"

#include "infer/hashes.h"
#include "pictures/moderation/view_stream.h"

namespace infer {
namespace {

/// `open()` returns the reader. If that throws, `hash()` returns the file's SHA-256, for the lists.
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
  try {
    const FloatMode float_mode;
    do {
      Assessment::Tasks tasks = assessment.tasks(picture);
      for (ScoredViews views(tasks, state_->pipelines); const auto scored = views.next();)
        assessment.see(scored->view.step, scored->answer, scored->placement);
    } while (assessment.wants_more());
  } catch (const std::exception&) {
    assessment.fail(current_error());
  }
  return assessment.result();
}

Observation Moderator::observe(PictureReader& picture) {
  const ModerationSetup& shared = *state_->shared;
  Observation observation;
  try {
    guarded([&] {
      observation.identity = identity_of(picture);
      observation.identity.sha256 = picture.sha256();
      for (std::size_t model = 0; model < shared.stages.size(); ++model) {
        ViewStream stream(shared, picture, model, {.faintest_box = 0.01F});
        for (ScoredViews views(stream, state_->pipelines); const auto scored = views.next();) {
          if (scored->answer.error) throw Error(*scored->answer.error);
          observation.views.push_back({model, scored->view.step.view.turns != 0,
                                       shared.judge.class_scores(model, scored->answer)});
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
