// The forms in which detectors give their boxes, and how each form is recognised.
#pragma once

#include "options/presets.h"
#include "pictures/vision/heads/evidence.h"

namespace infer {

/// Neighbouring numbers in a table that has a row for each candidate box.
struct Columns {
  std::size_t table = 0;  ///< An index into BoxLayout::outputs.
  int64_t width = 1;      ///< Of the whole table.
  int64_t first = 0;
  bool is_transposed = false;  ///< The output holds one column after another.
};

/// Where a model's outputs hold what.
struct BoxLayout {
  /// All candidates, or those of some levels of a feature pyramid.
  struct Part {
    Columns box;
    Columns scores;                       ///< One for each class, or one in all beside a `label`.
    std::optional<Columns> label{};       ///< The index of the class.
    std::optional<Columns> objectness{};  ///< A factor of every score.
    std::optional<Columns> angle{};       ///< In radians.
    /// For boxes that are relative to grids: the rows go through the cells of each grid in turn.
    std::vector<int> strides{};
    int anchors = 1;  ///< The rows for each cell.
  };

  enum class Geometry {
    centre,           ///< x, y, width, height.
    corners,          ///< Left, top, right, bottom.
    swapped_corners,  ///< Top, left, bottom, right.
    cell_offsets,     ///< The centre's offset in its cell, and the logarithms of the size.
    cell_distances,   ///< From the cell's corner to the left, top, right and bottom.
  };

  std::vector<Output> outputs;
  std::vector<Part> parts;
  Geometry geometry;
  int64_t classes;  ///< 0 where neither the outputs nor the labels tell.
  /// What makes scores of a row. After a softmax, one more column than `classes` means "nothing".
  Scores scores = Scores::final;
  bool starts_with_background = false;  ///< Class 0 is no object.
};

/// A row of the table of forms.
struct BoxForm {
  std::string_view name;
  std::optional<BoxLayout> (*recognise)(const Evidence& evidence);
  float min_score;
  float overlap;        ///< 1 if the model gives each object once.
  Preprocessing usual;  ///< What the form's authors feed, for a model that does not say.
};

struct KnownBoxes {
  const BoxForm& form;
  BoxLayout layout;
};

/// The first form that the outputs have.
std::optional<KnownBoxes> recognise_boxes(const Evidence& evidence);

/// Whether the graph has non-maximum suppression inside.
bool suppresses_boxes(const Evidence& evidence);

/// Whether the outputs are a detector's, of a known form or not.
bool seems_detector(const Evidence& evidence);

/// The cells along one side of the grid with that stride.
inline int64_t cells_along(int64_t length, int stride) { return (length + stride - 1) / stride; }

}  // namespace infer
