#include "pictures/vision/pipeline.h"

#include <algorithm>
#include <cmath>

#include "pictures/vision/input_setup.h"
#include "pictures/vision/transparency.h"

namespace infer {
namespace {

int64_t scaled(int64_t length, double factor) {
  return std::llround(static_cast<double>(length) * factor);
}

}  // namespace

Pipeline::Pipeline(std::shared_ptr<const Stages> shared)
    : stages(std::move(shared)),
      runner_(Engine::of(stages->model), /*takes_pictures=*/true),
      batch_(runner_, std::bind_front(&Pipeline::check, this),
             std::bind_front(companions_of, std::cref(runner_.engine().network()))) {}

const Pipeline& Pipeline::of(const Predictor& predictor) { return *predictor.state_; }

Answer Pipeline::predict(const Picture& picture) {
  if (stages->setup.task != ModelTask::picture || picture.is_opaque())
    return predict(PictureView(picture));
  Answer answer = predict(PictureView(picture, Backdrop::none));
  answer.image = with_alpha_of(picture, *answer.image, stages->setup.limits);
  return answer;
}

Answer Pipeline::predict(const Pixels& pixels) {
  const PictureView view(pixels, stages->setup.limits);
  const bool has_alpha = pixels.order == Pixels::Order::rgba || pixels.order == Pixels::Order::bgra;
  return has_alpha && stages->setup.task == ModelTask::picture ? predict(picture_of(pixels))
                                                               : predict(view);
}

Answer Pipeline::predict(const PictureView& picture) {
  if (const auto* head = std::get_if<ImageHead>(&stages->head)) {
    return stages->tiling ? paint_at_own_size(*head, picture)
                          : paint_resized(*head, stages->preparer, picture);
  }
  const Predictor::Input input{
      stages->levels ? stages->preparer.compact(picture) : stages->preparer.whole(picture),
      static_cast<int>(picture.x().full_length), static_cast<int>(picture.y().full_length)};
  Answer answer = std::move(predict({&input, 1}, stages->top)[0]);
  if (answer.error) throw Error(*answer.error);
  return answer;
}

std::vector<Answer> Pipeline::predict(std::span<const Predictor::Input> inputs, int top) {
  if (std::holds_alternative<ImageHead>(stages->head)) {
    fail(ErrorCode::bad_argument, "masks and pictures are made one at a time, not in a batch");
  }
  const Preparer& preparer = stages->preparer;
  const auto is_bytes = [&](const Predictor::Input& input) {
    return preparer.is_bytes(input.tensor);
  };
  const bool as_bytes =
      std::ranges::count_if(inputs, is_bytes) == std::ssize(inputs) && stages->levels;

  std::vector<Answer> answers;
  while (!inputs.empty()) {
    const int64_t count =
        as_bytes ? batch_.make_room(std::ssize(inputs), preparer.compact_type(), stages->levels)
        : preparer.follows_picture() ? batch_.make_room(1, type_of(inputs[0].tensor))
                                     : batch_.make_room(std::ssize(inputs), preparer.whole_type());
    for (int64_t i = 0; i < count; ++i) {
      if (!as_bytes && is_bytes(inputs[i])) {
        preparer.widen(inputs[i].tensor, batch_.place(i));
      } else {
        std::ranges::copy(inputs[i].tensor.bytes(), batch_.place(i));
      }
    }
    const std::span<const Tensor> outputs = batch_.run(count);
    for (int64_t i = 0; i < count; ++i) {
      try {
        answers.push_back(read(outputs, i, inputs[i], top));
      } catch (const Error& error) {
        answers.push_back({.error = error});
      }
    }
    inputs = inputs.subspan(count);
  }
  return answers;
}

void Pipeline::check(std::span<const TensorType> outputs, int64_t batch) const {
  if (const auto* head = std::get_if<ClassHead>(&stages->head)) head->output.check(outputs, batch);
  if (const auto* head = std::get_if<EmbeddingHead>(&stages->head))
    head->output().check(outputs, batch);
  // One picture alone may have any number of boxes.
  if (const auto* head = std::get_if<BoxHead>(&stages->head); head != nullptr && batch > 1) {
    for (const Output& output : head->outputs()) output.check(outputs, batch);
  }
  if (stages->embedding) stages->embedding->output().check(outputs, batch);
}

Answer Pipeline::read(std::span<const Tensor> outputs, int64_t place, const Predictor::Input& input,
                      int top) const {
  const auto values = [&](const Output& output) {
    return output.values(outputs, place, batch_.size());
  };
  const float min_score = std::min(stages->min_score, input.min_score.value_or(1));
  Answer answer;
  if (const auto* head = std::get_if<ClassHead>(&stages->head)) {
    answer.predictions =
        rank(head->read(values(head->output)), stages->setup.labels, top, min_score);
  }
  if (const auto* head = std::get_if<BoxHead>(&stages->head)) {
    if (input.width < 1 || input.height < 1)
      fail(ErrorCode::bad_input, "boxes need the picture's size");
    std::vector<std::vector<float>> all;
    for (const Output& output : head->outputs()) all.push_back(values(output));
    answer.detections = head->read(all, stages->preparer.projection(input.width, input.height),
                                   stages->setup.labels, min_score);
  }
  if (const auto* head =
          stages->embedding ? &*stages->embedding : std::get_if<EmbeddingHead>(&stages->head)) {
    answer.embedding = head->read(values(head->output()));
  }
  return answer;
}

std::span<const Tensor> Pipeline::run_alone(const Tensor& input) {
  batch_.make_room(1, type_of(input));
  std::ranges::copy(input.bytes(), batch_.place(0));
  return batch_.run(1);
}

Answer Pipeline::paint_resized(const ImageHead& head, const Preparer& preparer,
                               const PictureView& picture) {
  const std::span<const Tensor> outputs = run_alone(preparer.whole(picture));
  const Raster raster = head.raster(head.output().among(outputs).shape());
  Projection projection = preparer.projection(picture.x().full_length, picture.y().full_length);
  const auto onto_output = [&](Projection::Axis& axis, int64_t length) {
    const double ratio = static_cast<double>(length) / axis.input_length;
    axis.offset *= ratio;
    axis.scale *= ratio;
    if (head.task() == ModelTask::picture)
      axis.picture_length = std::max(axis.picture_length * std::exchange(axis.scale, 1), 1.0);
    return std::llround(axis.picture_length);
  };
  const Area all{0, 0, onto_output(projection.x, raster.width),
                 onto_output(projection.y, raster.height)};
  Answer answer = read(outputs, 0, {outputs[0]}, 0);
  head.paint(outputs, batch_.size(), projection, all,
             answer.image.emplace(head.blank(all.width, all.height)));
  return answer;
}

Pipeline::Painting Pipeline::plan_painting(const ImageHead& head, int64_t width,
                                           int64_t height) const {
  constexpr double most_for_a_mask = 4e6;
  constexpr int64_t longest_side = 1'000'000;  // libpng neither writes nor reads a longer one.
  const Tiling& tiling = *stages->tiling;
  const bool is_mask = head.task() == ModelTask::mask;
  const double shrinking =
      is_mask && !tiling.margin
          ? std::min(std::sqrt(most_for_a_mask / static_cast<double>(width * height)), 1.0)
          : 1;
  const auto side = [](int64_t length, double factor) {
    return std::max<int64_t>(scaled(length, factor), 1);
  };
  const double zoom = is_mask || tiling.scale == 0 ? 1 : tiling.scale;
  const Painting painting{tiling.size_for(side(width, shrinking), side(height, shrinking)),
                          shrinking < 1 || tiling.scale == 0,
                          zoom,
                          {0, 0, side(width, zoom), side(height, zoom)}};
  const Area& all = painting.all;
  if (all.pixels() / 4 > stages->setup.limits.pixels) {
    fail(ErrorCode::limit_exceeded,
         "the result would be {}x{}, which is past 4 times the limit of {} pixels", all.width,
         all.height, stages->setup.limits.pixels);
  }
  if (std::max(all.width, all.height) > longest_side) {
    fail(ErrorCode::limit_exceeded,
         "the result would be {}x{}, which is past the limit of {} pixels a side", all.width,
         all.height, longest_side);
  }
  stages->check_size(painting.input);
  return painting;
}

void Pipeline::check_size(int64_t width, int64_t height) const {
  if (stages->tiling) std::ignore = plan_painting(std::get<ImageHead>(stages->head), width, height);
}

Answer Pipeline::paint_at_own_size(const ImageHead& head, const PictureView& picture) {
  const Tiling& tiling = *stages->tiling;
  const int64_t width = picture.width();
  const int64_t height = picture.height();
  const Painting painting = plan_painting(head, width, height);
  const Preprocessing::Size size = painting.input;
  const Preparer preparer = stages->preparer.stretching_to(size);
  if (painting.is_resized) return paint_resized(head, preparer, picture);

  const double zoom = painting.zoom;
  Answer answer{.image = head.blank(painting.all.width, painting.all.height)};
  const auto axis_of = [&](const Tiling::Tile& tile) {
    return Projection::Axis{0, 0, tiling.scale / zoom,
                            -tiling.scale * static_cast<double>(tile.start)};
  };
  for (const Tiling::Tile& y : tiling.along(height, size.height)) {
    for (const Tiling::Tile& x : tiling.along(width, size.width)) {
      const auto outputs =
          run_alone(preparer.whole(cut_out(picture, {x.start, y.start, size.width, size.height})));
      const int64_t left = scaled(x.kept.begin, zoom);
      const int64_t top = scaled(y.kept.begin, zoom);
      head.paint(outputs, batch_.size(), {axis_of(x), axis_of(y)},
                 {left, top, scaled(x.kept.end, zoom) - left, scaled(y.kept.end, zoom) - top},
                 *answer.image);
    }
  }
  return answer;
}

void Pipeline::keep_on_gpu(int largest_batch) const {
  runner_.engine().keep_on_gpu(
      batch_.gpu_signatures(largest_batch, stages->preparer.compact_type(), stages->levels));
}

}  // namespace infer
