#pragma once

#include <optional>

#include "engine/session/signature.h"
#include "pictures/vision/prepare/preprocess.h"

namespace infer {

/// Makes one model's input of pictures. A prepared picture is a batch of one, either *whole*, as
/// the model takes it, or *compact*: bytes, wherever those lose nothing.
class Preparer {
 public:
  /// Every field of `recipe` is set, but for `crop_fraction`.
  Preparer(const PictureInput& input, const Preprocessing& recipe, bool exact_decode);

  /// One for inputs of the same types, which neither crops nor passes over any pixel.
  [[nodiscard]] Preparer for_all_pixels() const;

  /// One that stretches to that size.
  [[nodiscard]] Preparer stretching_to(Preprocessing::Size size) const;

  /// Whether the input's shape follows the picture's. Its pictures are then always whole.
  [[nodiscard]] bool follows_picture() const { return recipe_.fit == Preprocessing::Fit::scale; }

  [[nodiscard]] Projection projection(int64_t width, int64_t height) const;

  [[nodiscard]] const Preprocessing& recipe() const { return recipe_; }
  [[nodiscard]] LeastSize least_size() const {
    return exact_decode_ ? std::nullopt : least_decoded_size(recipe_);
  }
  [[nodiscard]] const TensorType& whole_type() const { return whole_; }
  [[nodiscard]] const TensorType& compact_type() const { return bytes_ ? *bytes_ : whole_; }

  /// How a device makes the input from bytes. Nothing if a compact picture is a whole one.
  [[nodiscard]] std::optional<Levels> levels() const;

  [[nodiscard]] Tensor whole(const PictureView& picture) const;
  [[nodiscard]] Tensor compact(const PictureView& picture) const;

  /// Throws bad_input if it is neither bytes nor whole.
  [[nodiscard]] bool is_bytes(const Tensor& prepared) const;

  /// Writes the whole form of a picture of bytes.
  void widen(const Tensor& bytes, std::byte* place) const;

  /// A whole input as a picture again. Throws bad_input for anything else.
  [[nodiscard]] Picture undo(const Tensor& prepared, bool of_any_size) const;

 private:
  [[nodiscard]] Preparer for_picture(int64_t width, int64_t height) const;
  /// The one that made it. Throws bad_input if that cannot be this one.
  [[nodiscard]] Preparer maker_of(const Tensor& prepared, bool of_any_size) const;

  PictureInput input_;
  Preprocessing recipe_;
  bool exact_decode_;
  TensorType whole_;
  std::optional<TensorType> bytes_;
};

}  // namespace infer
