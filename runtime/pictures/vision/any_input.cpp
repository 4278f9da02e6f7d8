// Pictures for models that have no head, or several inputs.
#include <algorithm>

#include "pictures/vision/input_setup.h"
#include "pictures/vision/prepare/preparer.h"
#include "pictures/vision/prepare/recipe.h"

namespace infer {
namespace {

Tensor without_head(const Engine& engine, std::size_t index, PictureReader& picture,
                    const ClassifierOptions& options) {
  const Network& network = engine.network();
  TensorInfo declared = network.inputs[index];
  const bool lacks_batch = declared.shape.size() == 3;
  if (lacks_batch) declared.shape.insert(declared.shape.begin(), 1);
  const bool is_alone = network.inputs.size() == 1 && !lacks_batch;
  if (!is_alone && declared.type == DataType::int8)
    fail(ErrorCode::unsupported_model, "input '{}' is int8, and needs a tensor", declared.name);
  const PictureInput input = is_alone ? picture_input(network) : PictureInput::of(declared);

  Preprocessing usual = default_preprocessing(input);
  usual.fit = Preprocessing::Fit::stretch;
  usual.crop_fraction.reset();
  const InputSetup steps = settle_input(engine, input, options, usual);
  if (!steps.notice.empty()) engine.log(LogLevel::notice, steps.notice + values_text(steps.recipe));
  Preparer preparer(input, steps.recipe, options.exact_decode);
  if (!steps.has_size && input.size == Preprocessing::Size{})
    preparer = preparer.stretching_to({picture.height(), picture.width()});
  about(fmt::format("input '{}'", declared.name),
        [&] { check_size(preparer.whole_type(), network.graph.limits); });
  if (is_alone && declared.shape.size() == 4 && declared.shape[0] <= 1)
    std::ignore = engine.output_types({{preparer.whole_type()}});
  Tensor one =
      preparer.whole(FrameSource::of(picture).pick(0, {preparer.least_size(), options.srgb}));
  if (!lacks_batch) return one;
  Tensor bare(one.type(), {one.shape().begin() + 1, one.shape().end()});
  std::ranges::copy(one.bytes(), bare.mutable_bytes().begin());
  return bare;
}

}  // namespace

Tensor prepare_input(const Model& model, std::size_t input, PictureReader& picture,
                     const ClassifierOptions& options) {
  return guarded([&] {
    if (input >= model.inputs().size())
      fail(ErrorCode::bad_argument, "the model has no input {}", input);
    try {
      if (input == 0) return Predictor(model, options).prepare(picture);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported_model) throw;
    }
    return without_head(*Engine::of(model), input, picture, options);
  });
}

}  // namespace infer
