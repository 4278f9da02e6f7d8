// A convolution or a fully connected layer whose weights are constants, made ready for the kernels.
#pragma once

#include <memory>

#include "engine/cpu/step.h"

namespace infer::cpu {

Element element_of(const TensorType& type);

/// Whether the weights, and the bias if there is one, are constants.
bool can_pack(const Task& task);

/// The task's work as a convolution, if it can be that and can be packed.
std::optional<Convolution> layer_work(const Task& task);

/// The task's work if that is a convolution itself, can be packed, and is not dynamically
/// quantised. Otherwise null.
const Convolution* packable_convolution(const Task& task);

/// How results reach an output of `type`, for a kernel that gives them in `unit`s.
struct Ending {
  Ending(const Activation& real, const TensorType& type, Element stored);

  float unit = 1;
  Activation activation;
  Requantization requantization{};
};

class Layer {
 public:
  /// For a task that has layer_work(). A step that keeps the output to itself may ask for another
  /// `output` element than its type's: levels for bytes. The products of a dynamically quantised
  /// layer are the bare sums of bytes times weights.
  Layer(const Task& task, Method method, const Lowering& lowering,
        std::optional<Element> output = {});

  [[nodiscard]] const Convolution& work() const { return work_; }
  [[nodiscard]] const PackedFilter& filter() const { return *filter_; }
  [[nodiscard]] const Method& method() const { return filter_->method(); }
  [[nodiscard]] const ProductKernels& products() const { return *method().products; }
  /// Of the input, if that is quantised.
  [[nodiscard]] Quantization quantization() const { return quantization_; }

  [[nodiscard]] Source input(const void* map) const {
    return source(map, work_.input_pitch, input_);
  }
  [[nodiscard]] Epilogue epilogue(void* output, int64_t pitch,
                                  const void* residual = nullptr) const;
  /// For the layer that ends a step, and is task `link` of its chain.
  [[nodiscard]] Epilogue epilogue(const Frame& frame, std::size_t link = 0) const;

  /// The byte that fills the input's padding.
  [[nodiscard]] std::byte padding() const { return static_cast<std::byte>(quantization_.zero); }

  /// Whether a product cannot read the input where it lies: it is of another type, or its channels
  /// end inside a word.
  [[nodiscard]] bool needs_staging() const;
  /// For each pixel that stage() takes.
  [[nodiscard]] int64_t staged_bytes() const;
  /// For a method that rounds: stages rows of one group, whose factors and output it fills in.
  Source stage(Staging rows, int64_t group, std::byte* to) const;
  /// Copies pixels of the input into the form that a product reads.
  Source stage(Source from, int64_t pixels, std::byte* to) const {
    return stage(from, pixels, to, quantization_);
  }
  /// The same, for a dynamically quantised layer.
  Source stage(Source from, int64_t pixels, std::byte* to, Quantization quantization) const;

  /// The product for some panels of one group, where each pixel's input is one run.
  void multiply(Source input, int64_t pixels, Range panels, const Epilogue& epilogue,
                Upcoming* upcoming = nullptr) const;

  /// A step that says how this layer computes.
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
