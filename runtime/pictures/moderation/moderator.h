#pragma once

#include <deque>

#include "infer/moderator.h"
#include "pictures/moderation/hash_list.h"
#include "pictures/moderation/judge.h"
#include "pictures/vision/pipeline.h"
#include "pictures/vision/views/views.h"

namespace infer {

/// What never changes in a moderator, which all of its copies share.
struct ModerationSetup {
  ModerationSetup(std::span<const NamedPredictor> models, const Policy& policy);

  [[nodiscard]] Views::Settings view_settings(std::size_t model) const;

  /// The view as a model's input. Its tensor is moved out.
  [[nodiscard]] Predictor::Input input_of(std::size_t model, Views::View& view) const;

  /// As Moderator::digest().
  [[nodiscard]] std::string digest() const;

  Judge judge;
  std::vector<std::shared_ptr<const Stages>> stages{};
  std::vector<Predictor::Setup> setups{};  ///< Those of `stages`, with the decoders settled.
  std::vector<std::string> digests{};
  std::shared_ptr<const HashList> block_list;  ///< Null if there is none, as is the next.
  std::shared_ptr<const HashList> allow_list;
  Moderator::Lists lists{};
};

Moderation::View describe(const Views::View& view);

/// A box that was found in `view`, in the pixels of the whole frame.
Box within(const Moderation::View& view, const Box& box);

/// Without its SHA-256.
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
