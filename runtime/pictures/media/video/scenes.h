#pragma once

#include <array>

#include "pictures/media/video/framing.h"

namespace infer {

/// A frame at a glance: for each field, the mean of each component in each cell of a coarse grid.
class Glance {
 public:
  Glance() = default;
  explicit Glance(const Planes& frame)
      : fields_{cells_of(frame.field(0)), cells_of(frame.field(1))} {}

  /// Whether a new scene begins from one frame to the next, in all of the picture or in a part.
  [[nodiscard]] bool is_cut_from(const Glance& previous) const {
    return differ(fields_[0], previous.fields_[0]) || differ(fields_[1], previous.fields_[1]);
  }

  /// Whether a player that deinterlaces shows other scenes than a player that does not.
  [[nodiscard]] bool has_unlike_fields() const { return differ(fields_[0], fields_[1]); }

 private:
  static constexpr int side = 8;
  using Cells = std::array<std::array<int, 4>, std::size_t{side} * side>;

  static Cells cells_of(const Planes& field);
  static bool differ(const Cells& a, const Cells& b);

  std::array<Cells, 2> fields_{};
};

}  // namespace infer
