#include "vision/pipeline.h"

#include <algorithm>

namespace infer {

Pipeline::Pipeline(std::shared_ptr<const Stages> shared)
    : stages(std::move(shared)),
      runner_(Engine::of(stages->model)),
      batch_(runner_, std::bind_front(&ClassHead::check, &stages->head)) {}

const Pipeline& Pipeline::of(const Classifier& classifier) { return *classifier.state_; }

std::vector<Prediction> Pipeline::classify(const PictureView& picture, int top) {
  const Preparer& preparer = stages->preparer;
  if (stages->levels) {
    batch_.make_room(1, preparer.compact_type(), stages->levels);
    std::ranges::copy(preparer.compact(picture).bytes(), batch_.place(0));
  } else {
    batch_.make_room(1, preparer.whole_type());
    preparer.write(picture, batch_.input());
  }
  return rank(stages->head.scores(batch_.run(1), 0), stages->setup.labels, top);
}

std::vector<Ranking> Pipeline::classify(std::span<const Tensor> prepared, int top) {
  const Preparer& preparer = stages->preparer;
  const auto is_bytes = std::bind_front(&Preparer::is_bytes, &preparer);
  const bool as_bytes =
      std::ranges::count_if(prepared, is_bytes) == std::ssize(prepared) && stages->levels;

  std::vector<Ranking> rankings;
  while (!prepared.empty()) {
    const int64_t count =
        as_bytes ? batch_.make_room(std::ssize(prepared), preparer.compact_type(), stages->levels)
                 : batch_.make_room(std::ssize(prepared), preparer.whole_type());
    for (int64_t i = 0; i < count; ++i) {
      if (!as_bytes && is_bytes(prepared[i])) {
        preparer.widen(prepared[i], batch_.place(i));
      } else {
        std::ranges::copy(prepared[i].bytes(), batch_.place(i));
      }
    }
    const std::span<const Tensor> outputs = batch_.run(count);
    for (int64_t i = 0; i < count; ++i) {
      try {
        rankings.push_back({rank(stages->head.scores(outputs, i), stages->setup.labels, top)});
      } catch (const Error& error) {
        rankings.push_back({.error = error});
      }
    }
    prepared = prepared.subspan(count);
  }
  return rankings;
}

void Pipeline::keep_on_gpu(int largest_batch) const {
  runner_.engine().keep_on_gpu(
      batch_.gpu_signatures(largest_batch, stages->preparer.compact_type(), stages->levels));
}

}  // namespace infer
