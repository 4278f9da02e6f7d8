#include "pictures/vision/heads/choice.h"

#include <fmt/format.h>

#include <algorithm>

namespace infer {
namespace {

bool allows(const Evidence& evidence, ModelTask task) {
  return evidence.options.task.value_or(task) == task;
}

/// A lone logit gets a sigmoid, since its softmax would always be 1.
ClassHead class_head(const Output& output, const Evidence& evidence) {
  const Scores usual =
      evidence.hints.scores.value_or(output.count() == 1 ? Scores::sigmoid : Scores::softmax);
  return {output, evidence.options.scores.value_or(
                      output.range() != Output::Range::any ? Scores::final : usual)};
}

std::optional<Head> find_boxes(const Evidence& evidence) {
  const ClassifierOptions& options = evidence.options;
  if (evidence.hints.task == "obb")
    fail(ErrorCode::unsupported_model, "turned boxes (the task obb) are not supported");
  OutputHints hints = evidence.hints;
  if (options.scores) hints.scores = options.scores;
  const bool is_expected = options.task || hints.family != OutputHints::Family::unknown ||
                           options.preset == "yolo" || preset_suppression(options.preset);
  std::optional<BoxHead> head =
      BoxHead::find(evidence.outputs, hints, evidence.labels, is_expected);
  if (!head) return std::nullopt;
  head->adjust(options);
  return *head;
}

std::optional<Head> find_embedding(const Evidence& evidence) {
  const Output* best = nullptr;
  const auto order = [](const Output& output) {
    return std::tuple(!EmbeddingHead::suits(output), !output.is_list(),
                      EmbeddingHead::preference(output));
  };
  for (const Output& output : evidence.outputs) {
    const bool is_map_of_features =
        output.shape().size() == 4 && std::max(output.shape()[1], output.shape()[3]) > 256;
    const bool may_be = evidence.options.task || EmbeddingHead::suits(output) || is_map_of_features;
    if (may_be && output.is_real() && (best == nullptr || order(output) < order(*best)))
      best = &output;
  }
  if (best == nullptr) return std::nullopt;
  return EmbeddingHead(*best, false, evidence.input.channels_last);
}

std::optional<Head> find_head(const Evidence& evidence) {
  const ClassifierOptions& options = evidence.options;
  const auto holds_classes = [&](const Output& output) {
    return allows(evidence, ModelTask::classes) && output.is_list() && output.is_real();
  };
  for (const Output& output : evidence.outputs) {
    if (holds_classes(output) && labels_fit(evidence.labels, output.count()))
      return class_head(output, evidence);
  }
  if (auto head = allows(evidence, ModelTask::boxes) ? find_boxes(evidence) : std::nullopt)
    return head;
  for (const Output& output : evidence.outputs) {
    if (!options.task && EmbeddingHead::suits(output)) continue;
    if (holds_classes(output) && !EmbeddingHead::suits(output)) return class_head(output, evidence);
    if (!allows(evidence, ModelTask::mask) && !allows(evidence, ModelTask::picture)) continue;
    if (auto head =
            ImageHead::find(output, evidence.input, evidence.size, evidence.labels, options))
      return *head;
  }
  const auto list = std::ranges::find_if(evidence.outputs, holds_classes);
  const bool wants_classes = options.task || options.scores || !options.labels.empty();
  if (list != evidence.outputs.end() && wants_classes) return class_head(*list, evidence);
  return allows(evidence, ModelTask::embedding) ? find_embedding(evidence) : std::nullopt;
}

}  // namespace

Head choose_head(const Evidence& evidence) {
  if (std::optional<Head> head = find_head(evidence)) return std::move(*head);
  constexpr std::array wanted{"one float32 score a class", "boxes in a known form for these labels",
                              "a mask of up to 256 classes", "a picture", "real numbers"};
  std::vector<std::string> texts;
  for (const Output& output : evidence.outputs)
    texts.push_back(fmt::format("output '{}' is {}", output.name(), output.type().text()));
  const std::optional<ModelTask> task = evidence.options.task;
  fail(ErrorCode::unsupported_model, "{}, not {}", fmt::join(texts, " and "),
       task ? wanted.at(static_cast<std::size_t>(*task))
            : "one float32 score a class, nor boxes, a mask, a picture or an embedding; --task may "
              "settle it");
}

}  // namespace infer
