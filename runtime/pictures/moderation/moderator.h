#pragma once

#include <deque>

#include "infer/moderator.h"
#include "pictures/moderation/hash_list.h"
#include "pictures/moderation/judge.h"
#include "pictures/vision/pipeline.h"

namespace infer {

/// What never changes in a moderator, which all of its copies share.
struct ModerationSetup {
  ModerationSetup(std::span<const NamedPredictor> models, const Policy& policy);

  /// As Moderator::digest().
  [[nodiscard]] std::string digest() const;

  Judge judge;
  std::vector<std::shared_ptr<const Stages>> stages{};
  std::vector<Predictor::Setup> setups{};  ///< Each model's, with Decoders::automatic resolved.
  std::vector<std::string> digests{};
  std::shared_ptr<const HashList> block_list;  ///< Each list is null if it was not given.
  std::shared_ptr<const HashList> allow_list;
  Moderator::Lists lists{};
};

/// Leaves the SHA-256 empty.
Identity identity_of(const PictureReader& picture);

class Moderator::State {
 public:
  explicit State(std::shared_ptr<const ModerationSetup> setup) : shared(std::move(setup)) {
    for (const auto& stages : shared->stages) pipelines.emplace_back(stages);
  }

  std::shared_ptr<const ModerationSetup> shared;
  std::deque<Pipeline> pipelines;  ///< One for each model.
};

}  // namespace infer
