// The forms in which cuDNN can be given a convolution. Many of its engines refuse uneven padding,
// its engines for strict fp32 work on planes, and their workspace grows with the batch.
#pragma once

#include <string>

#include "cuda/convolution.h"
#include "cuda/device.h"
#include "cuda/element.h"

namespace infer::cuda {

struct Form {
  enum class Kind {
    direct,
    padded,  ///< A copy of the input holds the uneven padding, and whole packs of channels.
    planar,  ///< Copies of the input and the filter, and the sums, lie in planes. Only for floats.
  };

  Kind kind = Kind::direct;
  int64_t pictures = 1;  ///< In each call.
};

bool has_uneven_padding(const Convolution& work);

/// Whether tensor cores would read the input faster if it had a few more channels.
bool has_odd_channels(const Convolution& work, Precision precision);

/// A convolution in one form. The copies lie at the start of the workspace.
class Staging {
 public:
  Staging(const Convolution& work, Form form, Elements elements);

  /// What cuDNN is to plan.
  [[nodiscard]] const Convolution& part() const { return part_; }
  [[nodiscard]] Storage storage() const;
  [[nodiscard]] const Form& form() const { return form_; }
  /// Of the copies.
  [[nodiscard]] std::size_t bytes() const { return sums_.end; }

  /// The whole convolution, with whatever `plan` leaves undone of its tail.
  [[nodiscard]] Enqueue run(const ConvolutionPlan& plan, const ConvolutionData& data) const;

 private:
  [[nodiscard]] int64_t input_picture_bytes() const;
  [[nodiscard]] int64_t output_picture_bytes() const;
  void run_part(const ConvolutionPlan& plan, ConvolutionData data, const Queue& queue) const;

  Convolution work_;
  Convolution part_;
  Form form_;
  Elements elements_;
  Range filter_;
  Range input_;
  Range sums_;
};

}  // namespace infer::cuda
