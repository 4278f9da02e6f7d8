// A convolution or a fully connected layer whose weights are constants, made ready for the kernels.
#pragma once

#include <memory>

#include "engine/cpu/step.h"

namespace infer::cpu {

Element element_of(const TensorType& type);

/// Whether the weights, and the bias if there is one, are constants.
bool can_pack(const Task& task);

/// The task's work as a convolution, if the task is a convolution or a fully connected layer, and
/// can_pack() holds.
std::optional<Convolution> layer_work(const Task& task);

/// The task's Convolution, if can_pack() holds and the layer is not dynamically quantised. Null
/// otherwise, and for a fully connected layer.
const Convolution* packable_convolution(const Task& task);

/// The activation and the requantisation that take a kernel's results to an output of `type`. The
/// kernel must give its results as multiples of `unit`, which is 1 or the output's scale.
struct Ending {
  Ending(const Activation& real, const TensorType& type, Element stored);

  float unit = 1;
  Activation activation;
  Requantization requantization{};
};

/// Holds a layer's geometry, its packed weights and its epilogue. Making a Layer queues the weights
/// in the FilterCache, so its products may run only after FilterCache::fill(). It is immutable, and
/// its copies share the weights.
class Layer {
 public:
  /// The task must have layer_work(). A step that keeps the output in its own scratch memory may
  /// ask for another `output` element than the tensor's, such as levels in place of bytes. A
  /// dynamically quantised layer gives bare sums of bytes times weights, which its step rescales.
  Layer(const Task& task, Method method, const Lowering& lowering,
        std::optional<Element> output = {});

  [[nodiscard]] const Convolution& work() const { return work_; }
  [[nodiscard]] const PackedFilter& filter() const { return *filter_; }
  [[nodiscard]] const Method& method() const { return filter_->method(); }
  [[nodiscard]] const ProductKernels& products() const { return *method().products; }
  /// The scale and zero point of the input, if the input is quantised.
  [[nodiscard]] Quantization quantization() const { return quantization_; }

  [[nodiscard]] Source input(const void* map) const {
    return source(map, work_.input_pitch, input_);
  }
  [[nodiscard]] Epilogue epilogue(void* output, int64_t pitch,
                                  const void* residual = nullptr) const;
  /// The epilogue that writes the step's output. This layer must end the step, as task `link` of
  /// its chain.
  [[nodiscard]] Epilogue epilogue(const Frame& frame, std::size_t link = 0) const;

  /// The byte that fills the input's padding.
  [[nodiscard]] std::byte padding() const { return static_cast<std::byte>(quantization_.zero); }

  /// Whether the input must be staged, that is copied into the form that a product reads. That is
  /// so if its element is not the product's, or if its channels end inside a word.
  [[nodiscard]] bool needs_staging() const;
  /// The bytes that stage() writes for each pixel.
  [[nodiscard]] int64_t staged_bytes() const;
  /// Stages the rows of one group for a method that rounds. It sets the `factors` and the `output`
  /// of `rows` itself.
  Source stage(Staging rows, int64_t group, std::byte* to) const;
  /// Copies pixels of the input into the form that a product reads.
  Source stage(Source from, int64_t pixels, std::byte* to) const {
    return stage(from, pixels, to, quantization_);
  }
  /// The same, for a dynamically quantised layer.
  Source stage(Source from, int64_t pixels, std::byte* to, Quantization quantization) const;

  /// Multiplies `pixels` inputs by some `panels` of one group. Each pixel's input is contiguous.
  void multiply(Source input, int64_t pixels, Range panels, const Epilogue& epilogue,
                Upcoming* upcoming = nullptr) const;

  /// Makes a step that reports this layer's arithmetic in the plan.
  [[nodiscard]] Step step(std::string kernel, std::function<void(const Frame&)> run,
                          int64_t scratch_bytes = 0, std::size_t tasks = 1) const;

 private:
  const TunedKernels* kernels_;
  Convolution work_;
  Element input_;
  Element residual_;
  Element output_;
  Quantization quantization_;
  Ending ending_;
  std::shared_ptr<const std::vector<float>> norm_;  // For Epilogue::norm.
  std::shared_ptr<const PackedFilter> filter_;
};

}  // namespace infer::cpu
