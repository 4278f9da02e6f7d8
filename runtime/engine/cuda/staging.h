// The forms in which cuDNN can be given a convolution. Many of its engines refuse uneven padding,
// its engines for strict fp32 work on planes, and their workspace grows with the batch.
#pragma once

#include <string>

#include "engine/cuda/convolution.h"
#include "engine/cuda/element.h"
#include "engine/cuda/weights.h"

namespace infer::cuda {

struct Form {
  enum class Kind {
    direct,
    padded,  ///< A copy of the input holds the uneven padding, and whole packs of channels.
    planar,  ///< The input is copied to NCHW, and the filter and sums are NCHW too. Not for fp16.
  };

  Kind kind = Kind::direct;
  int64_t pictures = 1;  ///< The pictures in each call of cuDNN.
};

bool has_uneven_padding(const Convolution& work);

/// Whether tensor cores would read the input faster if it had a few more channels.
bool has_odd_channels(const Convolution& work, Precision precision);

/// A convolution in one Form. Its temporary copies are at the start of the workspace.
class Staging {
 public:
  /// The filter of `data` is not read.
  Staging(const Convolution& work, const ConvolutionData& data, Form form, Elements elements);

  /// The convolution that cuDNN computes in one call.
  [[nodiscard]] const Convolution& part() const { return part_; }
  [[nodiscard]] Storage storage() const;
  [[nodiscard]] const Form& form() const { return form_; }
  /// The workspace that the copies take.
  [[nodiscard]] std::size_t bytes() const { return sums_.end; }
  /// From the order of ONNX to the one in which this form reads the filter.
  [[nodiscard]] Transposition filter_order() const;

  /// The whole convolution, including any bias, residual and activation that `plan` does not fuse.
  [[nodiscard]] Launches launches(const ConvolutionPlan& plan, void* filter) const;

 private:
  /// The operands, offset to start at picture `first`.
  [[nodiscard]] ConvolutionData from_picture(int64_t first) const;
  [[nodiscard]] Launches launches_of_part(const ConvolutionPlan& plan,
                                          const ConvolutionData& data) const;
  [[nodiscard]] Launches stage(void* input) const;
  [[nodiscard]] Launches unstage(const ConvolutionData& data) const;

  Convolution work_;
  ConvolutionData data_;
  Convolution part_;
  Form form_;
  Elements elements_;
  Range input_;
  Range sums_;
};

}  // namespace infer::cuda
