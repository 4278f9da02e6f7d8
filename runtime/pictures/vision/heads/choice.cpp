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
  const bool is_score = output.range() != Output::Range::any;
  const Scores usual =
      evidence.hints.scores.value_or(output.count() == 1 ? Scores::sigmoid : Scores::softmax);
  const Scores scores = evidence.options.scores.value_or(is_score ? Scores::final : usual);
  const bool is_probability = scores == Scores::sigmoid ||
                              (scores == Scores::final && (is_score || evidence.options.scores));
  return {output, scores, evidence.labels == 2 && output.count() == 1 && is_probability};
}

/// Whether a list is taken for an embedding. Without labels, a usual width is enough for that.
bool seems_embedding(const Output& output, const Evidence& evidence) {
  const bool may_be_logits = evidence.labels > 0 || evidence.options.scores ||
                             evidence.hints.scores || evidence.options.task;
  return EmbeddingHead::suits(output) || (!may_be_logits && EmbeddingHead::has_usual_width(output));
}

[[noreturn]] void refuse_outputs(const Evidence& evidence, std::string_view wanted) {
  std::vector<std::string> texts;
  for (const Output& output : evidence.outputs)
    texts.push_back(fmt::format("output '{}' is {}", output.name(), output.type().text()));
  fail(ErrorCode::unsupported_model, "{}, not {}", fmt::join(texts, " and "), wanted);
}

std::optional<Head> find_embedding(const Evidence& evidence) {
  const Output* best = nullptr;
  const auto order = [&](const Output& output) {
    return std::tuple(!seems_embedding(output, evidence), !output.is_list(),
                      EmbeddingHead::preference(output));
  };
  for (const Output& output : evidence.outputs) {
    const bool is_map_of_features =
        output.shape().size() == 4 && std::max(output.shape()[1], output.shape()[3]) > 256;
    const bool may_be =
        evidence.options.task || seems_embedding(output, evidence) || is_map_of_features;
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
  const bool may_be_boxes = allows(evidence, ModelTask::boxes);
  std::optional<KnownBoxes> known = may_be_boxes ? recognise_boxes(evidence) : std::nullopt;
  // A detector's list of scores may be as long as its labels by chance.
  const bool lists_boxes =
      known ? known->layout.outputs.size() > 1 : may_be_boxes && suppresses_boxes(evidence);
  for (const Output& output : evidence.outputs) {
    if (!lists_boxes && holds_classes(output) && labels_fit(evidence.labels, output.count()))
      return class_head(output, evidence);
  }
  if (known) return BoxHead(std::move(*known), options);
  if (may_be_boxes) {
    if (options.task || (options.output_name.empty() && seems_detector(evidence))) {
      refuse_outputs(
          evidence,
          fmt::format("boxes in a known form{}. The model can still be run on "
                      "tensors, as with `infer run`",
                      evidence.labels > 0 ? fmt::format(" for {} labels", evidence.labels) : ""));
    }
  }
  for (const Output& output : evidence.outputs) {
    if (!options.task && seems_embedding(output, evidence)) continue;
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
  constexpr std::array wanted{"one float32 score a class", "boxes", "a mask of up to 256 classes",
                              "a picture", "real numbers"};
  const std::optional<ModelTask> task = evidence.options.task;
  refuse_outputs(evidence, task ? wanted.at(static_cast<std::size_t>(*task))
                                : "one float32 score a class, nor boxes, a mask, a picture or an "
                                  "embedding; --task may settle it");
}

}  // namespace infer
