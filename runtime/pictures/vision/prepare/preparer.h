#pragma once

#include <optional>

#include "engine/session/signature.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// Turns pictures into one model's input. A prepared picture is a batch of one, in one of two
/// forms. A *whole* picture is the tensor that the model takes. A *compact* picture is resized but
/// not yet normalised, and is bytes with the channels last. Where bytes would lose precision, the
/// compact form is the whole form.
class Preparer {
 public:
  /// Every field of `recipe` must be set, except `crop_fraction`.
  Preparer(const PictureInput& input, const Preprocessing& recipe, bool exact_decode);

  /// A preparer for the same tensor types that neither crops nor skips any pixel.
  [[nodiscard]] Preparer for_all_pixels() const;

  /// A preparer that stretches pictures to `size`.
  [[nodiscard]] Preparer stretching_to(Preprocessing::Size size) const;

  /// Whether the input's shape follows the picture's. There is then no separate compact form.
  [[nodiscard]] bool follows_picture() const { return recipe_.fit == Preprocessing::Fit::scale; }

  [[nodiscard]] Projection projection(int64_t width, int64_t height) const;

  [[nodiscard]] const Preprocessing& recipe() const { return recipe_; }
  [[nodiscard]] LeastSize least_size() const {
    return exact_decode_ ? std::nullopt : least_decoded_size(recipe_);
  }
  [[nodiscard]] const TensorType& whole_type() const { return whole_; }
  [[nodiscard]] const TensorType& compact_type() const { return bytes_ ? *bytes_ : whole_; }

  /// How a device makes the input from bytes. Empty if the compact form is the whole form.
  [[nodiscard]] std::optional<Levels> levels() const;

  [[nodiscard]] Tensor whole(const PictureView& picture) const;
  [[nodiscard]] Tensor compact(const PictureView& picture) const;

  /// Whether `prepared` is in the form of bytes. Throws bad_input if it is in neither form.
  [[nodiscard]] bool is_bytes(const Tensor& prepared) const;

  /// Normalises a picture of bytes, and writes its whole form at `place`.
  void widen(const Tensor& bytes, std::byte* place) const;

  /// Turns a whole input back into a picture. Throws bad_input for any other tensor.
  [[nodiscard]] Picture undo(const Tensor& prepared, bool of_any_size) const;

 private:
  [[nodiscard]] Preparer for_picture(int64_t width, int64_t height) const;
  /// The preparer that made `prepared`: this one, perhaps at another size. Throws bad_input if
  /// neither can have made it.
  [[nodiscard]] Preparer maker_of(const Tensor& prepared, bool of_any_size) const;

  PictureInput input_;
  Preprocessing recipe_;
  bool exact_decode_;
  TensorType whole_;
  std::optional<TensorType> bytes_;
};

}  // namespace infer
