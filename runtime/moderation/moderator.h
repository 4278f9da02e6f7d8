#pragma once

#include "infer/moderator.h"
#include "moderation/judge.h"
#include "vision/pipeline.h"

namespace infer {

class Moderator::State {
 public:
  State(std::shared_ptr<const Stages> stages, std::shared_ptr<const Judge> shared_judge)
      : pipeline(std::move(stages)), judge(std::move(shared_judge)) {}

  Pipeline pipeline;
  std::shared_ptr<const Judge> judge;
};

}  // namespace infer
