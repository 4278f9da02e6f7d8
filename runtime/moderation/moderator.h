#pragma once

#include "infer/moderator.h"
#include "moderation/judge.h"
#include "vision/pipeline.h"

namespace infer {

inline Box box_of(Area area) {
  return {static_cast<int>(area.left), static_cast<int>(area.top), static_cast<int>(area.width),
          static_cast<int>(area.height)};
}

/// A box that was found in `view`, in the pixels of the whole frame.
inline Box within(const Box& view, const Box& box) {
  return {view[0] + box[0], view[1] + box[1], box[2], box[3]};
}

class Moderator::State {
 public:
  State(std::shared_ptr<const Stages> stages, std::shared_ptr<const Judge> shared_judge)
      : pipeline(std::move(stages)), judge(std::move(shared_judge)) {}

  Pipeline pipeline;
  std::shared_ptr<const Judge> judge;
};

}  // namespace infer
