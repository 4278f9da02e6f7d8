// Makes an int8 model from a float classifier. Front ends use only this header of the folder.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/onnx/source.h"
#include "infer/classifier.h"

namespace infer::quantize {

/// Called after each picture is run. `total` is the most runs that the stage will make.
using ProgressReport = std::function<void(std::string_view stage, std::size_t total)>;

/// How far the scores moved: half the sum of their absolute differences, which is the share of
/// probability that went to other classes. For a single score it is the whole difference. Both
/// lists must hold every class.
double drift(std::span<const Prediction> before, std::span<const Prediction> after);

struct QuantizedModel {
  struct FloatLayer {
    enum class Reason {
      head,       ///< No other layer follows it.
      gate,       ///< It has one position per picture, as in squeeze-and-excitation.
      sensitive,  ///< It moved the scores more than the others.
    };

    std::string name;
    Reason reason;
  };

  std::string file;  ///< The contents of an ONNX file.
  std::size_t integer_layers = 0;
  std::vector<FloatLayer> float_layers{};
  double drift = 0;  ///< The mean over some of the calibration pictures.
};

/// Calibrates on the CPU. The result depends on the pictures and their order, and not on threads.
class Quantizer {
 public:
  /// `setup` comes from a Classifier of `model`. Only the threads, kernels and limits of `options`
  /// are used. Throws if the model is quantised already, or has nothing to quantise.
  Quantizer(const ModelSource& model, const Options& options, const Classifier::Setup& setup);
  Quantizer(const Quantizer&) = delete;
  Quantizer& operator=(const Quantizer&) = delete;
  ~Quantizer();

  /// The size of the model as one file in float32, however its own files hold the weights.
  [[nodiscard]] std::size_t float_bytes() const;

  /// `pictures` are prepared inputs, at least one. While the drift is above `max_drift`, the layers
  /// that cause the most drift are left in float, up to a quarter of all layers.
  [[nodiscard]] QuantizedModel run(std::span<const Tensor> pictures, double max_drift,
                                   const ProgressReport& progress) const;

 private:
  struct State;
  std::unique_ptr<const State> state_;
};

}  // namespace infer::quantize
