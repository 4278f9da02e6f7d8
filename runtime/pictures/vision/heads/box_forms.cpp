#include "pictures/vision/heads/box_forms.h"

#include <algorithm>

#include "base/text.h"
#include "pictures/vision/heads/origins.h"

namespace infer {
namespace {

using Family = OutputHints::Family;
using Geometry = BoxLayout::Geometry;
using Match = std::optional<BoxLayout>;

constexpr int64_t box_fields = 4;

bool has_step(const Evidence& evidence, std::string_view op) {
  return std::ranges::count(evidence.ranges.graph().nodes, op, &Node::op) > 0;
}

/// Whether the graph itself picks the best of its candidates.
bool picks_boxes(const Evidence& evidence) {
  return suppresses_boxes(evidence) || has_step(evidence, "TopK");
}

bool is_named_for(const Output& output, std::string_view word) {
  return lower_case(output.name()).find(word) != std::string::npos;
}

template <typename Test>
const Output* first_output(const Evidence& evidence, const Test& test) {
  const auto found = std::ranges::find_if(evidence.outputs, test);
  return found != evidence.outputs.end() ? &*found : nullptr;
}

/// A converter may have added TensorFlow's ":0" to the name.
const Output* output_named(const Evidence& evidence, std::string_view name) {
  return first_output(evidence, [&](const Output& output) {
    return output.name().substr(0, output.name().find(':')) == name;
  });
}

/// Whether the output has `width` real numbers in each row.
bool has_rows_of(const Output& output, int64_t width) {
  return output.is_real() && output.shape().size() >= 2 && output.shape().back() == width;
}

/// Whether `list` has one number for each row of `table`.
bool goes_with(const Output& list, const Output& table) {
  return &list != &table && list.count() * table.shape().back() == table.count() &&
         std::ranges::equal(list.shape(), std::span(table.shape()).first(table.shape().size() - 1));
}

/// How the graph computes one field of each row.
Origin origin_in(const Evidence& evidence, const Output& output, int64_t field,
                 bool is_transposed = false) {
  return origin_of(evidence.ranges, evidence.ranges.graph().outputs[output.index()],
                   std::ssize(output.shape()) - (is_transposed ? 2 : 1), field);
}

int64_t cells_of(const Evidence& evidence, int stride) {
  return cells_along(evidence.size.height, stride) * cells_along(evidence.size.width, stride);
}

/// The strides of the usual pyramid that has `cells` cells in all. Empty if there is none.
std::vector<int> pyramid_of(const Evidence& evidence, int64_t cells) {
  for (const int finest : {8, 4, 16}) {
    std::vector<int> strides;
    int64_t sum = 0;
    for (int stride = finest; stride <= 128; stride *= 2) {
      strides.push_back(stride);
      sum += cells_of(evidence, stride);
      if (sum == cells && strides.size() > 1) return strides;
    }
  }
  return {};
}

// Forms with one table.

/// An output whose rows start with a box.
struct BoxTable {
  const Output& output;
  bool is_transposed;

  [[nodiscard]] int64_t rows() const { return output.shape()[is_transposed ? 2 : 1]; }
  [[nodiscard]] int64_t width() const { return output.shape()[is_transposed ? 1 : 2]; }
  [[nodiscard]] Columns from(int64_t first) const { return {0, width(), first, is_transposed}; }
  [[nodiscard]] Origin origin(const Evidence& evidence, int64_t field) const {
    return origin_in(evidence, output, field, is_transposed);
  }
};

/// Tries `read` on each output that could be such a table.
template <typename Read>
Match of_any_table(const Evidence& evidence, bool is_transposed, const Read& read) {
  for (const Output& output : evidence.outputs) {
    const BoxTable table{output, is_transposed};
    if (output.shape().size() != 3 || !output.is_real() || table.width() <= box_fields) continue;
    if (Match layout = read(table)) return layout;
  }
  return std::nullopt;
}

/// The scores that follow the box, before any masks or key points. 0 unless the graph shows them,
/// or else the caller has said that there are boxes and the graph does not speak against it.
int64_t scores_in(const Evidence& evidence, const BoxTable& table) {
  int64_t field = box_fields;
  while (field < table.width() && table.origin(evidence, field).is_score) ++field;
  if (field > box_fields) {
    const bool is_one_map = table.origin(evidence, 0).step == table.origin(evidence, 4).step;
    return is_one_map ? 0 : field - box_fields;
  }
  const ClassifierOptions& options = evidence.options;
  const bool is_expected =
      options.task || options.preset == "yolo" || preset_suppression(options.preset);
  const bool may_be = table.rows() > table.width() && !picks_boxes(evidence) &&
                      !table.origin(evidence, box_fields).is_raw();
  return is_expected && may_be ? table.width() - box_fields : 0;
}

/// Corners are a point less some distances, and then that point plus others.
Geometry geometry_in(const Evidence& evidence, const BoxTable& table) {
  return table.origin(evidence, 0).is("Sub") && table.origin(evidence, 2).is("Add")
             ? Geometry::corners
             : Geometry::centre;
}

bool fits_labels(const Evidence& evidence, int64_t classes) {
  return classes > 0 && (evidence.labels == 0 || evidence.labels == classes);
}

/// Rows of a box, a score and a class. A turned box has its angle next.
BoxLayout picked_rows(const Evidence& evidence, const BoxTable& table, Geometry geometry) {
  BoxLayout::Part part{table.from(0), table.from(4), table.from(5)};
  if (evidence.hints.task == "obb") part.angle = table.from(6);
  return {{table.output}, {part}, part.angle ? Geometry::centre : geometry, evidence.labels};
}

Match ultralytics_rt_detr(const Evidence& evidence) {
  if (evidence.hints.family != Family::rt_detr) return std::nullopt;
  return of_any_table(evidence, false, [&](const BoxTable& table) -> Match {
    if (table.width() == 6 && (evidence.labels != 2 || evidence.hints.is_end_to_end))
      return picked_rows(evidence, table, Geometry::centre);
    const int64_t classes = table.width() - box_fields;
    if (!fits_labels(evidence, classes)) return std::nullopt;
    return BoxLayout{{table.output}, {{table.from(0), table.from(4)}}, Geometry::centre, classes};
  });
}

Match end_to_end_yolo(const Evidence& evidence) {
  constexpr int64_t most_picked = 1000;
  const OutputHints& hints = evidence.hints;
  const int64_t fields = hints.task == "obb" ? 7 : 6;
  return of_any_table(evidence, false, [&](const BoxTable& table) -> Match {
    const bool is_short_list = table.width() == fields && table.rows() <= most_picked &&
                               (hints.family == Family::ultralytics || picks_boxes(evidence));
    if (table.width() < fields || !(hints.is_end_to_end || is_short_list)) return std::nullopt;
    return picked_rows(evidence, table, Geometry::corners);
  });
}

Match yolo_v8(const Evidence& evidence) {
  const Family family = evidence.hints.family;
  if (family != Family::unknown && family != Family::ultralytics) return std::nullopt;
  const auto read = [&](const BoxTable& table) -> Match {
    const bool is_described = family == Family::ultralytics && table.is_transposed;
    const int64_t room = table.width() - box_fields;
    const int64_t classes = is_described ? evidence.labels : scores_in(evidence, table);
    if (!fits_labels(evidence, classes) || classes > room) return std::nullopt;
    if (!is_described && table.origin(evidence, 0).is_raw()) return std::nullopt;
    BoxLayout::Part part{table.from(0), table.from(4)};
    if (is_described ? evidence.hints.task == "obb" : room == classes + 1) {
      if (room == classes) return std::nullopt;
      part.angle = table.from(table.width() - 1);
    }
    return BoxLayout{{table.output}, {part}, geometry_in(evidence, table), classes};
  };
  Match layout = of_any_table(evidence, true, read);
  return layout ? layout : of_any_table(evidence, false, read);
}

BoxLayout with_objectness(const BoxTable& table, Geometry geometry, int64_t classes) {
  return {{table.output},
          {{.box = table.from(0), .scores = table.from(5), .objectness = table.from(4)}},
          geometry,
          classes};
}

Match yolo_v5(const Evidence& evidence) {
  const Family family = evidence.hints.family;
  if (family != Family::unknown && family != Family::yolov5) return std::nullopt;
  return of_any_table(evidence, false, [&](const BoxTable& table) -> Match {
    const bool is_described = family == Family::yolov5;
    const int64_t classes = is_described ? evidence.labels : scores_in(evidence, table) - 1;
    if (!fits_labels(evidence, classes) || box_fields + classes >= table.width())
      return std::nullopt;
    if (!is_described && table.origin(evidence, 0).is_raw()) return std::nullopt;
    // With no labels to count, the first score may be a class of a transposed YOLOv8.
    const bool is_like_v8 = !pyramid_of(evidence, table.rows()).empty() &&
                            table.origin(evidence, 4).step == table.origin(evidence, 5).step &&
                            table.origin(evidence, 4).is("Sigmoid");
    if (evidence.labels == 0 && is_like_v8) return std::nullopt;
    return with_objectness(table, geometry_in(evidence, table), classes);
  });
}

Match yolox(const Evidence& evidence) {
  return of_any_table(evidence, false, [&](const BoxTable& table) -> Match {
    const int64_t classes = scores_in(evidence, table) - 1;
    if (!fits_labels(evidence, classes) || !table.origin(evidence, 0).is_raw()) return std::nullopt;
    BoxLayout layout = with_objectness(table, Geometry::cell_offsets, classes);
    layout.parts[0].strides = pyramid_of(evidence, table.rows());
    return layout.parts[0].strides.empty() ? std::nullopt : Match(layout);
  });
}

// Forms with several outputs.

/// A transformer's queries, each with a box and a logit for each class.
Match queries(const Output* logits, const Output* boxes) {
  if (logits == nullptr || boxes == nullptr || logits->shape().size() != 3 || !logits->is_real() ||
      logits->count() == 0 ||
      boxes->shape() != Shape{logits->shape()[0], logits->shape()[1], box_fields})
    return std::nullopt;
  const int64_t classes = logits->shape()[2];
  return BoxLayout{{*logits, *boxes},
                   {{.box = {1, box_fields}, .scores = {0, classes}}},
                   Geometry::centre,
                   classes,
                   logits->range() == Output::Range::any ? Scores::sigmoid : Scores::final};
}

/// DETR's last class means "no object", and those of its descendants do not.
template <Scores wanted>
Match detr(const Evidence& evidence) {
  const Output* logits = output_named(evidence, "logits");
  Match layout = queries(logits != nullptr ? logits : output_named(evidence, "pred_logits"),
                         output_named(evidence, "pred_boxes"));
  if (!layout) return std::nullopt;
  const std::optional<Scores> stated =
      evidence.options.scores ? evidence.options.scores : evidence.hints.scores;
  if (!stated && evidence.labels == 0) {
    fail(ErrorCode::bad_config,
         "nothing says whether the last class means \"no object\": keep config.json beside the "
         "model, or give --scores softmax if it does and sigmoid if not");
  }
  const bool has_nothing = stated ? stated == Scores::softmax : evidence.labels != layout->classes;
  if (has_nothing != (wanted == Scores::softmax)) return std::nullopt;
  if (has_nothing) --layout->classes;
  if (layout->scores != Scores::final) layout->scores = wanted;
  return layout;
}

Match rf_detr(const Evidence& evidence) {
  return queries(output_named(evidence, "labels"), output_named(evidence, "dets"));
}

Match lists(const Evidence& evidence, const Output* boxes, const Output* scores,
            const Output* labels, Geometry geometry) {
  if (boxes == nullptr || scores == nullptr || labels == nullptr ||
      !has_rows_of(*boxes, box_fields) || !goes_with(*scores, *boxes) ||
      !goes_with(*labels, *boxes))
    return std::nullopt;
  return BoxLayout{
      {*boxes, *scores, *labels}, {{{0, box_fields}, {1}, Columns{2}}}, geometry, evidence.labels};
}

Match tensorflow_lists(const Evidence& evidence) {
  return lists(evidence, output_named(evidence, "detection_boxes"),
               output_named(evidence, "detection_scores"),
               output_named(evidence, "detection_classes"), Geometry::swapped_corners);
}

/// Corners, scores and classes, under any names. TensorFlow's models may have their corners in
/// either order, so an input with its channels last does not count.
Match any_lists(const Evidence& evidence) {
  const Output* boxes =
      first_output(evidence, [](const Output& output) { return has_rows_of(output, box_fields); });
  if (boxes == nullptr || evidence.input.channels_last || origin_in(evidence, *boxes, 0).is_raw())
    return std::nullopt;
  const Output* labels = first_output(evidence, [&](const Output& output) {
    const bool is_named = (is_named_for(output, "label") || is_named_for(output, "class")) &&
                          !is_named_for(output, "score");
    return goes_with(output, *boxes) && (!output.is_real() || is_named);
  });
  const Output* scores = first_output(evidence, [&](const Output& output) {
    return goes_with(output, *boxes) && output.is_real() && &output != labels;
  });
  return lists(evidence, boxes, scores, labels, Geometry::corners);
}

Match suppressed_lists(const Evidence& evidence) {
  return suppresses_boxes(evidence) ? any_lists(evidence) : std::nullopt;
}

Match own_rt_detr(const Evidence& evidence) {
  return evidence.ranges.graph().inputs.size() > 1 ? any_lists(evidence) : std::nullopt;
}

Match mmdetection(const Evidence& evidence) {
  const Output* boxes = output_named(evidence, "dets");
  const Output* labels = output_named(evidence, "labels");
  if (boxes == nullptr || labels == nullptr || !has_rows_of(*boxes, 5) ||
      !goes_with(*labels, *boxes) || !picks_boxes(evidence))
    return std::nullopt;
  return BoxLayout{
      {*boxes, *labels}, {{{0, 5}, {0, 5, 4}, Columns{1}}}, Geometry::corners, evidence.labels};
}

/// Corners in one output, and the scores of all classes in another. A softmax over those scores
/// has a class for the background.
template <Output::Range range>
Match corners_and_scores(const Evidence& evidence) {
  for (const Output& boxes : evidence.outputs) {
    if (!has_rows_of(boxes, box_fields) || boxes.shape().size() < 3 ||
        boxes.range() != Output::Range::any || origin_in(evidence, boxes, 0).is_raw())
      continue;
    const int64_t rows = boxes.count() / box_fields;
    const Output* scores = first_output(evidence, [&](const Output& output) {
      return output.range() == range && output.shape().size() == 3 && output.count() > 0 &&
             (output.shape()[1] == rows || output.shape()[2] == rows);
    });
    if (scores == nullptr) continue;
    const int64_t classes = scores->count() / rows;
    return BoxLayout{.outputs = {boxes, *scores},
                     .parts = {{{0, box_fields}, {1, classes, 0, scores->shape()[1] != rows}}},
                     .geometry = Geometry::corners,
                     .classes = classes,
                     .starts_with_background = range == Output::Range::exclusive_scores};
  }
  return std::nullopt;
}

/// The scores of each level, then the distances of each, and perhaps the key points of each.
Match scrfd(const Evidence& evidence) {
  const std::span<const Output> outputs = evidence.outputs;
  const std::size_t levels = outputs.size() % 5 == 0 ? 5 : 3;
  if (outputs.size() != 2 * levels && outputs.size() != 3 * levels) return std::nullopt;
  BoxLayout layout{{outputs.begin(), outputs.begin() + 2 * static_cast<std::ptrdiff_t>(levels)},
                   {},
                   Geometry::cell_distances,
                   1};
  const int64_t anchors = outputs[0].count() / cells_of(evidence, 8);
  for (std::size_t level = 0; level < levels; ++level) {
    const int stride = 8 << level;
    const Output& scores = outputs[level];
    const Output& distances = outputs[levels + level];
    if (!has_rows_of(scores, 1) || scores.range() == Output::Range::any || anchors < 1 ||
        scores.count() != anchors * cells_of(evidence, stride) ||
        !has_rows_of(distances, box_fields) || distances.count() != box_fields * scores.count())
      return std::nullopt;
    layout.parts.push_back({.box = {levels + level, box_fields},
                            .scores = {level},
                            .strides = {stride},
                            .anchors = static_cast<int>(anchors)});
  }
  return layout;
}

using Fit = Preprocessing::Fit;
using PerChannel = std::array<double, 3>;
constexpr Preprocessing::Size side_640{640, 640};
constexpr Preprocessing::Filter opencv = Preprocessing::Filter::opencv;
constexpr PerChannel grey{114, 114, 114};

constexpr Preprocessing stretched{.size = side_640};
constexpr Preprocessing as_imagenet{.size = side_640,
                                    .mean = PerChannel{0.485, 0.456, 0.406},
                                    .deviation = PerChannel{0.229, 0.224, 0.225}};
constexpr Preprocessing letterboxed{
    .size = side_640, .fit = Fit::contain, .filter = opencv, .fill = grey};
constexpr Preprocessing as_yolox{.size = side_640,
                                 .fit = Fit::pad,
                                 .filter = opencv,
                                 .channels = Preprocessing::Channels::bgr,
                                 .scale = 1,
                                 .fill = grey};
constexpr Preprocessing as_scrfd{.size = side_640,
                                 .fit = Fit::pad,
                                 .filter = opencv,
                                 .scale = 1,
                                 .mean = PerChannel{127.5, 127.5, 127.5},
                                 .deviation = PerChannel{128, 128, 128}};
constexpr Preprocessing as_ssd{.size = Preprocessing::Size{300, 300},
                               .mean = PerChannel{0.5, 0.5, 0.5},
                               .deviation = PerChannel{0.5, 0.5, 0.5}};

// Names and metadata come before shapes, since several forms have the same shape.
// clang-format off
constexpr BoxForm box_forms[] = {
    {"DETR",                 detr<Scores::softmax>, 0.5F,  1,     as_imagenet},
    {"RT-DETR",              detr<Scores::sigmoid>, 0.5F,  1,     stretched},
    {"RF-DETR",              rf_detr,               0.5F,  1,     as_imagenet},
    {"RT-DETR",              ultralytics_rt_detr,   0.25F, 1,     stretched},
    {"RT-DETR's own export", own_rt_detr,           0.5F,  1,     stretched},
    {"TensorFlow",           tensorflow_lists,      0.5F,  1,     as_ssd},
    {"MMDetection",          mmdetection,           0.3F,  1,     as_imagenet},
    {"torchvision",          suppressed_lists,      0.5F,  1,     stretched},
    {"SCRFD",                scrfd,                 0.5F,  0.4F,  as_scrfd},
    {"end-to-end YOLO",      end_to_end_yolo,       0.25F, 1,     letterboxed},
    {"YOLOX",                yolox,                 0.25F, 0.45F, as_yolox},
    {"YOLOv5",               yolo_v5,               0.25F, 0.45F, letterboxed},
    {"YOLOv8",               yolo_v8,               0.25F, 0.7F,  letterboxed},
    {"YOLO-NAS", corners_and_scores<Output::Range::independent_scores>, 0.25F, 0.7F,  letterboxed},
    {"SSD",      corners_and_scores<Output::Range::exclusive_scores>,   0.5F,  0.45F, as_ssd},
};
// clang-format on

}  // namespace

std::optional<KnownBoxes> recognise_boxes(const Evidence& evidence) {
  for (const BoxForm& form : box_forms) {
    if (Match layout = form.recognise(evidence)) return KnownBoxes{form, std::move(*layout)};
  }
  return std::nullopt;
}

bool suppresses_boxes(const Evidence& evidence) { return has_step(evidence, "NonMaxSuppression"); }

bool seems_detector(const Evidence& evidence) {
  const std::span<const Output> outputs = evidence.outputs;
  const auto holds_boxes = [&](const Output& output) {
    return is_named_for(output, "box") ||
           (outputs.size() > 1 && has_rows_of(output, box_fields) && output.shape().size() < 4 &&
            output.count() > box_fields);
  };
  // The bare levels of a pyramid: coarse maps of several sizes, with the same channels.
  const std::size_t channels = evidence.input.channels_last ? 3 : 1;
  const auto is_level = [&](const Output& output) {
    const Shape& shape = output.shape();
    return shape.size() == 4 &&
           std::ranges::any_of(outputs,
                               [&](const Output& other) {
                                 return other.shape().size() == 4 &&
                                        other.shape()[channels] == shape[channels] &&
                                        other.count() != output.count();
                               }) &&
           output.count() <= shape[channels] * cells_of(evidence, 8);
  };
  constexpr std::string_view box_tasks[] = {"detect", "obb", "pose", "segment"};
  return std::ranges::count(box_tasks, evidence.hints.task) > 0 ||
         evidence.hints.family == Family::yolov5 || suppresses_boxes(evidence) ||
         std::ranges::any_of(outputs, holds_boxes) || std::ranges::all_of(outputs, is_level);
}

}  // namespace infer
