#include "quantize/sensitivity.h"

#include <bit>
#include <cmath>
#include <numeric>

#include "quantize/onnx_writer.h"
#include "quantize/qdq.h"

namespace infer::quantize {
namespace {

constexpr std::size_t pictures_for_drift = 100;
constexpr std::size_t pictures_for_ranking = 8;

/// The scores of all classes for one picture.
using Scores = std::vector<Prediction>;

/// The sum of `term(score before, score after)` over the classes.
template <typename Term>
double sum_over_classes(std::span<const Prediction> before, std::span<const Prediction> after,
                        const Term& term) {
  std::vector<double> by_index(before.size());
  for (const Prediction& each : before) by_index.at(each.index) = each.score;
  double sum = 0;
  for (const Prediction& each : after) sum += term(by_index.at(each.index), double{each.score});
  return sum;
}

/// The squared error of the log scores. Unlike the drift, it shows even when the model is sure of a
/// picture, so a few pictures are enough.
double logit_error(std::span<const Prediction> before, std::span<const Prediction> after) {
  return sum_over_classes(before, after, [](double a, double b) {
    constexpr double least = 1e-30;
    return std::pow(std::log((a + least) / (b + least)), 2);
  });
}

class Trials {
 public:
  Trials(const Network& network, const Quantizations& quantizations, const Calibration& calibration)
      : network_(network), quantizations_(quantizations), calibration_(calibration) {}

  /// Starts a stage of at most `trials` trials, each on the first `pictures` pictures.
  void begin(std::string_view stage, std::size_t trials, std::size_t pictures) {
    stage_ = stage;
    pictures_ = calibration_.pictures.first(std::min(pictures, calibration_.pictures.size()));
    total_ = trials * pictures_.size();
  }

  /// Computes the float model's scores for comparison. Later stages must not use more pictures.
  void take_reference() { reference_ = scores_with({}); }

  /// The mean of `measure(reference, scores)` when `layers` are integers.
  template <typename Measure>
  double mean(const Measure& measure, std::span<const IntegerLayer> layers) {
    const std::vector<Scores> scores = scores_with(layers);
    const double sum = std::inner_product(scores.begin(), scores.end(), reference_.begin(), 0.0,
                                          std::plus{}, measure);
    return sum / static_cast<double>(scores.size());
  }

 private:
  std::vector<Scores> scores_with(std::span<const IntegerLayer> layers) {
    Classifier classifier(
        Model::from_bytes(write_onnx(with_integer_layers(network_, layers, quantizations_)),
                          calibration_.options),
        {.top = 0});
    std::vector<Scores> scores;
    for (const Tensor& picture : pictures_) {
      Ranking ranking = std::move(classifier.classify_batch({&picture, 1})[0]);
      if (ranking.error) throw Error(*ranking.error);
      scores.push_back(std::move(ranking.predictions));
      calibration_.progress(stage_, total_);
    }
    return scores;
  }

  const Network& network_;
  const Quantizations& quantizations_;
  const Calibration& calibration_;
  std::vector<Scores> reference_;
  std::string_view stage_;
  std::span<const Tensor> pictures_;
  std::size_t total_ = 0;
};

/// Sorts by the error that each layer causes when it is the only integer layer.
void sort_worst_first(std::vector<IntegerLayer>& layers, Trials& trials) {
  trials.begin("Ranking layers", layers.size(), pictures_for_ranking);
  std::map<std::size_t, double> harm;
  for (const IntegerLayer& each : layers) {
    harm[each.layer.node] = trials.mean(logit_error, {&each, 1});
  }
  std::ranges::sort(layers, {}, [&](const IntegerLayer& each) {
    return std::pair(-harm.at(each.layer.node), each.layer.node);
  });
}

}  // namespace

double drift(std::span<const Prediction> before, std::span<const Prediction> after) {
  const double sum =
      sum_over_classes(before, after, [](double a, double b) { return std::abs(a - b); });
  return before.size() == 1 ? sum : sum / 2;
}

Selection select_layers(const Network& network, std::vector<IntegerLayer> layers,
                        const Quantizations& quantizations, double max_drift,
                        const Calibration& calibration) {
  Trials trials(network, quantizations, calibration);
  trials.begin("Measuring drift", 2, pictures_for_drift);
  trials.take_reference();
  // The drift for each number of layers left in float.
  std::map<std::size_t, double> drifts{{0, trials.mean(drift, layers)}};
  const std::size_t most = layers.size() / 4;
  if (drifts[0] <= max_drift || most == 0) return {.integer = layers, .drift = drifts[0]};

  sort_worst_first(layers, trials);
  trials.begin("Choosing layers", std::bit_width(most) + 1, pictures_for_drift);
  const auto is_enough = [&](std::size_t count) {
    drifts[count] = trials.mean(drift, std::span(layers).subspan(count));
    return drifts[count] <= max_drift;
  };
  std::size_t count = most;
  if (is_enough(most)) {
    for (std::size_t too_few = 0; too_few + 1 < count;) {
      const std::size_t middle = std::midpoint(too_few, count);
      (is_enough(middle) ? count : too_few) = middle;
    }
  }
  Selection selection{.integer = {layers.begin() + static_cast<int64_t>(count), layers.end()},
                      .drift = drifts[count]};
  for (const IntegerLayer& each : std::span(layers).first(count)) {
    selection.sensitive.push_back(each.layer);
  }
  return selection;
}

}  // namespace infer::quantize
