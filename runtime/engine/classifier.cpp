#include "infer/classifier.h"

#include "base/file.h"
#include "config/recipe.h"
#include "config/sources.h"
#include "engine/engine.h"
#include "engine/scores.h"
#include "image/decode.h"
#include "infer/session.h"

namespace infer {
namespace {

/// What all copies of a classifier share.
struct Settings {
  Model model;
  PictureInput input;
  Classifier::Setup setup{};
  std::vector<TensorType> outputs{};
  bool has_probabilities = false;
  int top = 0;
  DecodeOptions decoding{};
};

PictureInput picture_input(const Model& model) {
  if (model.inputs().size() != 1) {
    fail(ErrorCode::unsupported_model, "the model has {} inputs; a classifier has one",
         model.inputs().size());
  }
  return PictureInput::of(model.inputs()[0]);
}

int64_t count_classes(const TensorInfo& output, const TensorType& type, int64_t batch) {
  const int64_t classes = type.count() / batch;
  const bool one_list = classes == 1 || std::ranges::count(type.shape, classes) > 0;
  if (type.element != DataType::float32 || classes == 0 || !one_list ||
      (batch > 1 && type.shape[0] != batch)) {
    fail(ErrorCode::unsupported_model, "output '{}' is {}, not one float32 score a class",
         output.name, type.text());
  }
  return classes;
}

Labels fit_labels(Sourced<Labels> labels, int64_t classes) {
  // TensorFlow's ImageNet heads have one class more, at the front.
  if (classes == 1001 && labels.value.size() == 1000) {
    labels.value.insert(labels.value.begin(), "background");
  }
  if (std::ssize(labels.value) != classes) {
    fail(ErrorCode::bad_config, "{}: {} labels do not fit the model's {} classes", labels.source,
         labels.value.size(), classes);
  }
  return std::move(labels.value);
}

/// Whether the caller settled both the geometry and the range, so that no default needs stating.
bool is_deliberate(const Preprocessing& overrides) {
  return (overrides.fit || overrides.resize || overrides.crop_fraction) && overrides.mean &&
         overrides.deviation;
}

Settings settle(const Model& model, const ClassifierOptions& options) {
  if (options.top < 0) fail(ErrorCode::bad_argument, "top cannot be {}", options.top);
  if (options.max_pixels < 1) {
    fail(ErrorCode::bad_argument, "the pixel limit cannot be {}", options.max_pixels);
  }
  const Engine& engine = *Engine::of(model);
  const std::string name = engine.path().string();
  const ModelFiles files{engine.path(), model.metadata()};
  Settings settings{.model = model,
                    .input = about(name, [&] { return picture_input(model); }),
                    .has_probabilities = ends_in_probabilities(engine.network().graph),
                    .top = options.top,
                    .decoding = {options.max_pixels}};
  Classifier::Setup& setup = settings.setup;
  std::string notice;

  const auto described = find_preprocessing(files);
  setup.preprocessing_source = described ? described->source : "the default";
  setup.preprocessing = about(described ? described->source : name, [&] {
    return make_recipe(options.preprocessing,
                       described ? described->value : default_preprocessing(settings.input),
                       settings.input);
  });
  if (!options.exact_decode) settings.decoding.least_size = least_decoded_size(setup.preprocessing);
  setup.summary = recipe_text(setup.preprocessing);
  if (!described && !is_deliberate(options.preprocessing)) {
    notice = "no preprocessing found, so using the default: " + setup.summary;
  }

  setup.input_shape = settings.input.shape(*setup.preprocessing.size);
  const int64_t classes = about(name, [&] {
    settings.outputs = engine.route({{{settings.input.type, setup.input_shape}}}).plan->outputs;
    return count_classes(model.outputs()[0], settings.outputs[0], settings.input.batch);
  });
  if (auto labels = find_labels(files, options.labels)) {
    setup.labels_source = labels->source;
    setup.labels = fit_labels(std::move(*labels), classes);
  } else {
    setup.labels_source = "the default";
    for (int64_t i = 0; i < classes; ++i) setup.labels.push_back(std::to_string(i));
    notice += std::string(notice.empty() ? "" : "; ") + "no labels found, so classes are numbered";
  }
  if (!notice.empty()) engine.log(LogLevel::notice, name + ": " + notice);
  return settings;
}

}  // namespace

class Classifier::State {
 public:
  explicit State(std::shared_ptr<const Settings> shared)
      : settings(std::move(shared)),
        session_(settings->model),
        input_(settings->input.type, settings->setup.input_shape) {
    for (const TensorType& type : settings->outputs)
      outputs_.emplace_back(type.element, type.shape);
  }

  std::vector<Prediction> classify(std::span<const std::byte> bytes) {
    const Setup& setup = settings->setup;
    preprocess(decode(bytes, settings->decoding), setup.preprocessing, settings->input, input_);
    session_.run({&input_, 1}, outputs_);
    const auto scores = outputs_[0].mutable_values<float>().first(setup.labels.size());
    if (!settings->has_probabilities) to_probabilities(scores);
    return rank(scores, setup.labels, settings->top);
  }

  [[nodiscard]] Placement placement() const { return session_.placement(); }

  const std::shared_ptr<const Settings> settings;

 private:
  Session session_;
  Tensor input_;
  std::vector<Tensor> outputs_;
};

Classifier::Classifier(const Model& model, const ClassifierOptions& options)
    : state_(guarded([&] {
        return std::make_unique<State>(std::make_shared<const Settings>(settle(model, options)));
      })) {}

Classifier::Classifier(const Classifier& other)
    : state_(guarded([&] { return std::make_unique<State>(other.state_->settings); })) {}

Classifier& Classifier::operator=(const Classifier& other) {
  if (this != &other) *this = Classifier(other);
  return *this;
}

Classifier::Classifier(Classifier&& other) noexcept = default;
Classifier& Classifier::operator=(Classifier&& other) noexcept = default;
Classifier::~Classifier() = default;

std::vector<Prediction> Classifier::classify(std::span<const std::byte> picture) {
  return guarded([&] { return state_->classify(picture); });
}

std::vector<Prediction> Classifier::classify_file(const std::filesystem::path& path) {
  return about(path.string(), [&] { return state_->classify(as_bytes(read_picture_file(path))); });
}

Placement Classifier::placement() const { return state_->placement(); }

const Classifier::Setup& Classifier::setup() const noexcept { return state_->settings->setup; }

}  // namespace infer
