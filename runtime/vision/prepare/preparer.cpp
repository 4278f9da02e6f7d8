#include "vision/prepare/preparer.h"

namespace infer {

Preparer::Preparer(const PictureInput& input, const Preprocessing& recipe, bool exact_decode)
    : input_(input),
      recipe_(recipe),
      exact_decode_(exact_decode),
      whole_{input.type, input.shape(*recipe.size)} {
  whole_.shape[0] = 1;
  if (has_whole_levels(recipe, input)) {
    bytes_ = {DataType::uint8, {1, recipe.size->height, recipe.size->width, input.channels}};
  }
}

Preparer Preparer::for_all_pixels() const {
  Preparer other = *this;
  Preprocessing& recipe = other.recipe_;
  recipe.resize = recipe.size;
  if (recipe.fit == Preprocessing::Fit::cover) recipe.fit = Preprocessing::Fit::stretch;
  if (!is_antialiased(recipe)) recipe.filter = Preprocessing::Filter::bilinear;
  return other;
}

std::optional<Levels> Preparer::levels() const {
  if (!bytes_) return std::nullopt;
  Levels levels{{}, {}, input_.channels_last};
  for (int64_t c = 0; c < input_.channels; ++c) {
    levels.scales.push_back(static_cast<float>(*recipe_.scale / (*recipe_.deviation)[c]));
    levels.shifts.push_back(static_cast<float>(-(*recipe_.mean)[c] / (*recipe_.deviation)[c]));
  }
  return levels;
}

Tensor Preparer::whole(const PictureView& picture) const {
  Tensor prepared(whole_.element, whole_.shape);
  write(picture, prepared);
  return prepared;
}

Tensor Preparer::compact(const PictureView& picture) const {
  return bytes_ ? levels_of(picture, recipe_, input_) : whole(picture);
}

void Preparer::write(const PictureView& picture, Tensor& batch) const {
  preprocess(picture, recipe_, input_, batch);
}

bool Preparer::is_bytes(const Tensor& prepared) const {
  if (bytes_ && has_type(prepared, *bytes_)) return true;
  check_whole(prepared);
  return false;
}

void Preparer::widen(const Tensor& bytes, std::byte* place) const {
  normalize_levels(bytes, recipe_, input_, reinterpret_cast<float*>(place));
}

Picture Preparer::undo(const Tensor& prepared) const {
  check_whole(prepared);
  return undo_normalization(prepared, recipe_, input_);
}

void Preparer::check_whole(const Tensor& prepared) const {
  if (!has_type(prepared, whole_)) {
    fail(ErrorCode::bad_input, "a prepared input must be {}, not {}", whole_.text(),
         type_of(prepared).text());
  }
}

}  // namespace infer
