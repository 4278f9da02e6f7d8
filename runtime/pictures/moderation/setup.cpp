#include "base/digest.h"
#include "base/json.h"
#include "pictures/moderation/moderator.h"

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
    if (!setup.doubt.empty()) {
      fail(ErrorCode::bad_config, "no verdict on a guess{}: {}",
           models.size() > 1 ? fmt::format(" about the model '{}'", model.name) : "", setup.doubt);
    }
    jurors.push_back(model.juror());
  }
  return jurors;
}

Moderator::Lists summarize(const HashList* blocked, const HashList* allowed, const Policy& policy) {
  Moderator::Lists lists;
  if (blocked != nullptr) {
    lists.blocked = blocked->size();
    lists.blocked_digest = blocked->digest();
  }
  if (allowed != nullptr) {
    lists.allowed = allowed->size();
    lists.allowed_digest = allowed->digest();
  }
  if (blocked != nullptr && allowed != nullptr) lists.on_both = blocked->common_with(*allowed);
  if (lists.blocked == 0U)
    lists.warnings.push_back(policy.block_list.string() + ": the block list is empty");
  if (lists.allowed == 0U)
    lists.warnings.push_back(policy.allow_list.string() + ": the allow list is empty");
  if (!lists.on_both.empty()) {
    constexpr std::size_t most_shown = 8;
    const std::span shown =
        std::span(lists.on_both).first(std::min(lists.on_both.size(), most_shown));
    lists.warnings.push_back(fmt::format(
        "hashes on both lists: {}. A file whose SHA-256 is on both stays blocked until you take it "
        "off the block list: {}{}",
        lists.on_both.size(), fmt::join(shown, ", "),
        shown.size() < lists.on_both.size() ? ", ..." : ""));
  }
  return lists;
}

}  // namespace

ModerationSetup::ModerationSetup(std::span<const NamedPredictor> models, const Policy& policy)
    : judge(policy, jurors_of(models)),
      block_list(HashList::load(policy.block_list, HashList::Matching::perceptual)),
      allow_list(HashList::load(policy.allow_list, HashList::Matching::exact)) {
  for (const NamedPredictor& model : models) {
    stages.push_back(Pipeline::of(model.predictor).stages);
    digests.push_back(stages.back()->model.digest());
    Decoders& decoders = setups.emplace_back(model.predictor.setup()).limits.decoders;
    if (decoders == Decoders::automatic) decoders = Decoders::confined;
  }
  lists = summarize(block_list.get(), allow_list.get(), policy);
}

std::string ModerationSetup::digest() const {
  Json all{judge.digest(), lists.blocked_digest, lists.allowed_digest, digests};
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Predictor::Setup& setup = setups[i];
    const PictureLimits& limits = setup.limits;
    all.push_back({setup.labels, setup.summary, setup.output_name, setup.output_summary,
                   stages[i]->least_size().has_value(), stages[i]->top, limits.pixels,
                   limits.frames, limits.file_bytes, limits.duration.count(), limits.views});
  }
  return sha256_of(as_bytes(all.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

Identity identity_of(const PictureReader& picture) {
  return {"", std::string(picture.format()), picture.width(), picture.height()};
}

}  // namespace infer
