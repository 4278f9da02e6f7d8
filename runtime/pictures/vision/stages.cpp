#include "pictures/vision/stages.h"

#include <fmt/format.h>

#include "options/presets.h"
#include "pictures/config/label_lists.h"
#include "pictures/vision/input_setup.h"
#include "pictures/vision/prepare/recipe.h"

namespace infer {
namespace {

using Size = Preprocessing::Size;

void check_options(const ClassifierOptions& options) {
  if (options.top < 0) fail(ErrorCode::bad_argument, "top cannot be {}", options.top);
  const PictureLimits& limits = options.limits;
  for (const auto& [name, limit] : {std::pair<const char*, int64_t>{"pixel", limits.pixels},
                                    {"frame", limits.frames},
                                    {"file size", limits.file_bytes > 0 ? 1 : 0},
                                    {"duration", limits.duration.count()},
                                    {"view", limits.views},
                                    {"decode time", limits.decode_time.count()}}) {
    if (limit < 1) fail(ErrorCode::bad_argument, "the {} limit cannot be {}", name, limit);
  }
  for (const std::optional<float> share : {options.min_score, options.overlap}) {
    if (share && !(*share >= 0 && *share <= 1))
      fail(ErrorCode::bad_argument, "min_score and overlap must be from 0 to 1, not {}", *share);
  }
}

/// Works out one model's stages, step by step.
class Settler {
 public:
  Settler(const Model& model, const ClassifierOptions& options)
      : model_(model),
        engine_(*Engine::of(model)),
        input_(about(engine_.name(), [&] { return picture_input(network_); })),
        options_(without_values_for_others(options)),
        steps_(settle_input(engine_, input_, options_, default_preprocessing(input_))) {}

  Stages settle() {
    about(engine_.name(), [&] { find_outputs(); });
    find_names();
    Head head = find_head();
    if (const auto* boxes = std::get_if<BoxHead>(&head); boxes != nullptr && prepare_for(*boxes))
      head = find_head();
    if (misfit_ && !std::holds_alternative<ImageHead>(head)) throw Error(*misfit_);
    std::visit([&](auto& chosen) { settle_for(chosen); }, head);

    Preparer preparer(input_, steps_.recipe, options_.exact_decode);
    setup_.preprocessing = steps_.recipe;
    setup_.summary = tiling_ ? tiling_->summary() + ", " + values_text(steps_.recipe)
                             : recipe_text(steps_.recipe);
    setup_.preprocessing_source = steps_.source;
    setup_.input_shape = input_.shape(*steps_.recipe.size);
    setup_.labels = std::move(labels_.value);
    setup_.labels_source = std::move(labels_.source);
    setup_.limits = options_.limits;
    setup_.is_guessed = steps_.is_guessed;
    setup_.doubt = steps_.doubt;
    if (setup_.doubt.empty() && setup_.are_scores_guessed) {
      setup_.doubt =
          "the model gives logits, and nothing says how to turn them into scores. Give --scores "
          "softmax if its classes exclude each other, or else --scores sigmoid";
    }

    const bool takes_bytes = engine_.dispatcher().may_use_gpu() && network_.inputs.size() == 1 &&
                             !std::holds_alternative<ImageHead>(head);
    const std::optional<Levels> levels = takes_bytes ? preparer.levels() : std::nullopt;
    const std::optional<EmbeddingHead> embedding =
        about(engine_.name(), [&] { return added_embedding(); });
    if (!std::holds_alternative<ImageHead>(head) && !preparer.follows_picture())
      plan_ahead(preparer, levels);
    if (!steps_.notice.empty()) notices_.insert(notices_.begin(), steps_.notice + setup_.summary);
    if (!notices_.empty()) {
      engine_.log(LogLevel::notice,
                  fmt::format("{}: {}", engine_.name(), fmt::join(notices_, "; ")));
    }
    return {model_,    std::move(setup_), preparer,   levels,       std::move(head),
            embedding, tiling_,           min_score_, options_.top, options_.srgb};
  }

 private:
  ClassifierOptions without_values_for_others(ClassifierOptions options) {
    if (options.own_values_first && knows_its_values(engine_, input_, options) &&
        drop_values(options)) {
      notices_.emplace_back(
          "it keeps its own preprocessing; among several models, use --set to override it");
    }
    return options;
  }

  Head find_head() {
    const ModelFiles files{engine_.path(), network_.metadata};
    const OutputHints hints = find_output_hints(files);
    const auto has_scores = [](const Output& output) {
      return output.range() != Output::Range::any;
    };
    if (options_.own_scores_first &&
        (hints.is_described || std::ranges::any_of(candidates(), has_scores)))
      options_.scores.reset();
    ClassifierOptions options = options_;
    if (options.preset.empty() && is_nudenet(files, options.labels)) options.preset = "nudenet";
    const ValueRanges ranges(*typed_);
    Head head = about(engine_.name(), [&] {
      return choose_head(
          {candidates(), ranges, input_, size_, hints, std::ssize(labels_.value), options});
    });
    const auto* classes = std::get_if<ClassHead>(&head);
    setup_.are_scores_guessed = classes != nullptr && classes->scores == Scores::softmax &&
                                !options.scores && !hints.is_described;
    return head;
  }

  /// Where a detector does not say how it takes pictures, its form does. Returns whether that
  /// changes the size, and so the outputs.
  bool prepare_for(const BoxHead& head) {
    Preprocessing usual = head.usual_preprocessing();
    const Preprocessing& given = options_.preprocessing;
    if (given.scale || given.mean || given.deviation) {
      usual.scale.reset();
      usual.mean = usual.deviation = std::nullopt;
    }
    steps_ = settle_input(engine_, input_, options_, usual);
    if (*steps_.recipe.size == size_) return false;
    size_ = *steps_.recipe.size;
    misfit_.reset();
    about(engine_.name(), [&] { find_outputs(); });
    return true;
  }

  [[nodiscard]] std::vector<TensorType> input_types(TensorType pictures) const {
    pictures.shape[0] = input_.batch;
    std::vector types{pictures};
    for (const Tensor& other : companions_of(network_, pictures.shape))
      types.push_back(type_of(other));
    return types;
  }

  [[nodiscard]] Graph graph_for(Size size) const {
    return engine_.typed_graph(input_types({input_.type, input_.shape(size)}));
  }

  [[nodiscard]] std::optional<Graph> try_size(Size size) const {
    try {
      return graph_for(size);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_input) throw;
      return std::nullopt;
    }
  }

  /// Finds the outputs' types. If nothing gives an input size and the default size does not work,
  /// tries other usual sizes.
  void find_outputs() {
    std::optional<Graph> graph;
    try {
      graph = graph_for(size_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::bad_input || steps_.has_size || input_.size != Size{}) throw;
      misfit_ = Error(error.code(), fmt::format("{}: {}", engine_.name(), error.what()));
      for (const int side : {256, 384, 512}) {
        if (!graph) graph = try_size(size_ = {side, side});
      }
      if (!graph) throw;
    }
    outputs_.clear();
    for (std::size_t i = 0; i < graph->outputs.size(); ++i) {
      outputs_.emplace_back(network_, i, graph->type(graph->outputs[i]), input_.batch);
    }
    typed_ = std::move(graph);
  }

  void find_names() {
    const auto fits = [&](std::size_t count) {
      return std::ranges::any_of(outputs_, [&](const Output& output) {
        return labels_fit(static_cast<int64_t>(count), output.count());
      });
    };
    if (options_.labels.empty() && !network_.labels.empty())
      labels_ = {network_.labels, "the graph's ZipMap"};
    if (auto found = find_labels({engine_.path(), network_.metadata}, options_.labels, fits))
      labels_ = std::move(*found);
    const auto is_exact = [&](std::size_t count) {
      return std::ranges::count(outputs_, static_cast<int64_t>(count), &Output::count) > 0;
    };
    Labels& labels = labels_.value;
    if (!labels.empty() && is_heading(labels[0]) && !is_exact(labels.size()) &&
        fits(labels.size() - 1))
      labels.erase(labels.begin());
  }

  [[nodiscard]] std::span<const Output> candidates() const {
    if (options_.output_name.empty()) return std::span(outputs_).first(network_.own_outputs);
    const auto named = std::ranges::find(outputs_, options_.output_name, &Output::name);
    if (named != outputs_.end()) return {named, 1};
    std::vector<std::string> names;
    names.reserve(outputs_.size());
    for (const Output& output : outputs_) names.push_back(output.name());
    fail(ErrorCode::bad_argument, "there is no output '{}'; the model has '{}'",
         options_.output_name, fmt::join(names, "', '"));
  }

  void fit_labels(int64_t classes) {
    Labels& labels = labels_.value;
    if (labels_.source.empty()) {
      notices_.emplace_back("no labels found, so classes are numbered");
      labels_.source = "the default";
      for (int64_t i = 0; i < classes; ++i) labels.push_back(std::to_string(i));
    }
    if (!labels_fit(std::ssize(labels), classes) || std::ssize(labels) > classes) {
      fail(ErrorCode::bad_config, "{}: {} labels do not fit the model's {} classes", labels_.source,
           labels.size(), classes);
    }
    if (std::ssize(labels) < classes) labels.insert(labels.begin(), "background");
  }

  void describe(ModelTask task, const Output& output, std::string summary) {
    setup_.task = task;
    setup_.output_name = output.name();
    setup_.output_summary = std::move(summary);
  }

  void settle_for(const ClassHead& head) {
    constexpr std::array texts{"after a softmax", "after a sigmoid for each",
                               "with their scores as they are"};
    describe(ModelTask::classes, head.output,
             fmt::format("classes, {}", texts.at(static_cast<std::size_t>(head.scores))));
    fit_labels(head.classes());
    setup_.scores = head.scores;
    setup_.is_multi_label =
        !head.is_binary && (head.scores == Scores::sigmoid ||
                            (head.scores == Scores::final &&
                             head.output.range() == Output::Range::independent_scores));
    min_score_ = options_.min_score.value_or(min_score_);
  }

  void settle_for(const BoxHead& head) {
    describe(ModelTask::boxes, head.outputs()[0], head.summary());
    Labels& labels = labels_.value;
    if (head.starts_with_background() && std::ssize(labels) + 1 == head.classes())
      labels.insert(labels.begin(), "background");
    fit_labels(head.classes());
    setup_.is_multi_label = true;
    min_score_ = head.min_score();
  }

  void settle_for(const EmbeddingHead& head) {
    describe(ModelTask::embedding, head.output(), "an embedding");
    if (!options_.task && head.output().is_list() && !EmbeddingHead::suits(head.output())) {
      notices_.push_back(fmt::format(
          "with no labels, its {} numbers are taken for an embedding (if they are classes, give "
          "--labels or --task classes)",
          head.output().count()));
    }
    labels_ = {};
  }

  /// Nothing is cropped. Models that make pictures mostly take values from 0 to 1.
  void settle_for(ImageHead& head) {
    describe(head.task(), head.output(), head.summary());
    const bool makes_picture = head.task() == ModelTask::picture;
    steps_ = settle_input(engine_, input_, options_,
                          makes_picture ? Preprocessing{} : default_preprocessing(input_));
    Preprocessing& recipe = steps_.recipe;
    recipe.size = recipe.resize = size_;
    if (recipe.fit == Preprocessing::Fit::cover) recipe.fit = Preprocessing::Fit::stretch;
    head.take_values_of(recipe);
    const bool is_fixed = input_.size != Size{};
    if (is_fixed ? makes_picture && !options_.preprocessing.fit : !steps_.has_size) {
      tiling_ = Tiling::find(head, input_, size_, std::bind_front(&Settler::try_size, this));
    }
  }

  [[nodiscard]] std::optional<EmbeddingHead> added_embedding() const {
    const Options& loading = engine_.options();
    const bool is_named = loading.embedding != Options::default_embedding;
    if (loading.embedding.empty() || (setup_.task == ModelTask::embedding && !is_named))
      return std::nullopt;
    const bool was_found = outputs_.size() > network_.own_outputs + loading.extra_outputs.size();
    if (tiling_ || (!is_named && (!was_found || setup_.task != ModelTask::classes))) {
      fail(ErrorCode::bad_argument, "{}",
           tiling_ ? "an embedding needs pictures of one size: give --size"
                   : "there is no classifier whose input could be the embedding: name a tensor");
    }
    return EmbeddingHead(outputs_.back(), is_named, input_.channels_last);
  }

  /// Plans now, so that a model that cannot run fails early and the first picture need not wait for
  /// a plan.
  void plan_ahead(const Preparer& preparer, const std::optional<Levels>& levels) const {
    about(engine_.name(), [&] {
      return engine_.output_types(
          {input_types(levels ? preparer.compact_type() : preparer.whole_type()),
           {},
           levels,
           /*is_of_pictures=*/true});
    });
  }

  const Model& model_;
  const Engine& engine_;
  const Network& network_ = engine_.network();
  std::vector<std::string> notices_;
  const PictureInput input_;
  ClassifierOptions options_;
  InputSetup steps_;
  Size size_ = *steps_.recipe.size;  // Of the input that `outputs_` are for.
  std::optional<Error> misfit_;      // Why that is not the recipe's.
  std::optional<Graph> typed_;
  std::vector<Output> outputs_;
  Sourced<Labels> labels_;
  std::optional<Tiling> tiling_;
  float min_score_ = -HUGE_VALF;
  Predictor::Setup setup_;
};

}  // namespace

Stages Stages::settle(const Model& model, const ClassifierOptions& options) {
  check_options(options);
  return Settler(model, options).settle();
}

void Stages::check_size(Preprocessing::Size size) const {
  if (size == *preparer.recipe().size) return;
  const Engine& engine = *Engine::of(model);
  if (engine.network().inputs.size() > 1 || setup.input_shape[0] != 1) return;
  std::ignore = engine.output_types(
      {.types = {preparer.stretching_to(size).whole_type()}, .is_of_pictures = true});
}

Preprocessing::Size Stages::whole_size(int64_t width, int64_t height) const {
  if (!tiling || tiling->is_fixed) return *preparer.recipe().size;
  return {static_cast<int>(round_up(height, tiling->multiple)),
          static_cast<int>(round_up(width, tiling->multiple))};
}

Tensor Stages::whole(const PictureView& picture) const {
  if (!tiling || tiling->is_fixed) return preparer.whole(picture);
  const Preprocessing::Size size = whole_size(picture.width(), picture.height());
  return preparer.stretching_to(size).whole(cut_out(picture, {0, 0, size.width, size.height}));
}

}  // namespace infer
