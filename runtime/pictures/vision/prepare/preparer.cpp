#include "pictures/vision/prepare/preparer.h"

#include <cmath>
#include <tuple>

namespace infer {
namespace {

/// See Preprocessing::side_multiple.
Preprocessing::Size least_scaled(int64_t width, int64_t height, const Preprocessing& recipe) {
  const double across = recipe.size->width / static_cast<double>(width);
  const double down = recipe.size->height / static_cast<double>(height);
  const double factor =
      std::min(std::abs(1 - across) < std::abs(1 - down) ? across : down,
               *recipe.longest_side / static_cast<double>(std::max(width, height)));
  const auto side = [&](int64_t length) {
    const double multiples = factor * static_cast<double>(length) / *recipe.side_multiple;
    return std::max(static_cast<int>(std::lrint(multiples)), 1) * *recipe.side_multiple;
  };
  return {side(height), side(width)};
}

}  // namespace

Preparer::Preparer(const PictureInput& input, const Preprocessing& recipe, bool exact_decode)
    : input_(input),
      recipe_(recipe),
      exact_decode_(exact_decode),
      whole_{input.type, input.shape(*recipe.size)} {
  whole_.shape[0] = 1;
  if (has_whole_levels(recipe, input) && !follows_picture()) {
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

Preparer Preparer::stretching_to(Preprocessing::Size size) const {
  Preprocessing recipe = recipe_;
  recipe.size = recipe.resize = size;
  recipe.fit = Preprocessing::Fit::stretch;
  return {input_, recipe, exact_decode_};
}

/// The preparer for a picture of this size, if the input's shape follows the picture. Rounds as
/// Hugging Face does.
Preparer Preparer::for_picture(int64_t width, int64_t height) const {
  if (!follows_picture()) return *this;
  if (recipe_.side_multiple) return stretching_to(least_scaled(width, height, recipe_));
  const auto shorter = static_cast<double>(std::min(width, height));
  const auto longer = static_cast<double>(std::max(width, height));
  const double wanted = std::min(recipe_.size->height, recipe_.size->width);
  const double side = std::min(wanted, *recipe_.longest_side * shorter / longer);
  const int across = std::max(static_cast<int>(std::lrint(side)), 1);
  const int along =
      std::max(static_cast<int>(across == shorter ? longer : side * longer / shorter), 1);
  return stretching_to(width < height ? Preprocessing::Size{along, across}
                                      : Preprocessing::Size{across, along});
}

Projection Preparer::projection(int64_t width, int64_t height) const {
  return project(width, height, for_picture(width, height).recipe_);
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
  const Preparer own = for_picture(picture.x().full_length, picture.y().full_length);
  Tensor prepared(own.whole_.element, own.whole_.shape);
  preprocess(picture, own.recipe_, input_, prepared);
  return prepared;
}

Tensor Preparer::compact(const PictureView& picture) const {
  return bytes_ ? levels_of(picture, recipe_, input_) : whole(picture);
}

bool Preparer::is_bytes(const Tensor& prepared) const {
  if (bytes_ && has_type(prepared, *bytes_)) return true;
  std::ignore = maker_of(prepared, false);
  return false;
}

void Preparer::widen(const Tensor& bytes, std::byte* place) const {
  normalize_levels(bytes, recipe_, input_, reinterpret_cast<float*>(place));
}

Picture Preparer::undo(const Tensor& prepared, bool of_any_size) const {
  return undo_normalization(prepared, maker_of(prepared, of_any_size).recipe_, input_);
}

Preparer Preparer::maker_of(const Tensor& prepared, bool of_any_size) const {
  const Shape& shape = prepared.shape();
  const auto side = [&](int axis) {
    return static_cast<int>(shape[input_.channels_last ? axis - 1 : axis]);
  };
  Preparer maker = (of_any_size || follows_picture()) && shape.size() == 4
                       ? stretching_to({side(2), side(3)})
                       : *this;
  if (!has_type(prepared, maker.whole_)) {
    fail(ErrorCode::bad_input, "a prepared input must be {}, not {}", whole_.text(),
         type_of(prepared).text());
  }
  return maker;
}

}  // namespace infer
