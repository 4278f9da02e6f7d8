#include "pictures/vision/heads/boxes.h"

#include <algorithm>
#include <cmath>

#include "pictures/vision/heads/classes.h"

namespace infer {
namespace {

struct Span {
  double start;
  double end;

  [[nodiscard]] double length() const { return std::max(end - start, 0.0); }
  [[nodiscard]] double centre() const { return (start + end) / 2; }
  [[nodiscard]] Span within(Span other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
};

Span around(double centre, double length) { return {centre - length / 2, centre + length / 2}; }

/// Of the points of a turned box.
struct Covariance {
  double xx;
  double yy;
  double xy;

  static Covariance of(double width, double height, double angle) {
    const double along = width * width / 12;
    const double across = height * height / 12;
    const double cosine = std::cos(angle);
    const double sine = std::sin(angle);
    return {along * cosine * cosine + across * sine * sine,
            along * sine * sine + across * cosine * cosine, (along - across) * cosine * sine};
  }
  [[nodiscard]] double determinant() const { return xx * yy - xy * xy; }
};

struct Candidate {
  Span x;  ///< With `y`, the upright box that encloses the object.
  Span y;
  float score = 0;
  int index = 0;
  Covariance shape{};  ///< Set if the box is turned.
};

double intersection_over_union(const Candidate& a, const Candidate& b) {
  const double both = a.x.within(b.x).length() * a.y.within(b.y).length();
  return both / (a.x.length() * a.y.length() + b.x.length() * b.y.length() - both);
}

/// The overlap of turned boxes, as Ultralytics measures it: one less the Hellinger distance between
/// their Gaussians.
double probabilistic_overlap(const Candidate& a, const Candidate& b) {
  const Covariance sum{a.shape.xx + b.shape.xx, a.shape.yy + b.shape.yy, a.shape.xy + b.shape.xy};
  const double dx = a.x.centre() - b.x.centre();
  const double dy = a.y.centre() - b.y.centre();
  const double apart =
      (sum.yy * dx * dx + sum.xx * dy * dy - 2 * sum.xy * dx * dy) / (4 * sum.determinant());
  const double unlike =
      sum.determinant() / (4 * std::sqrt(a.shape.determinant() * b.shape.determinant()));
  return 1 - std::sqrt(std::max(1 - std::exp(-apart) / std::sqrt(unlike), 0.0));
}

/// One picture's numbers in some columns.
class ColumnReader {
 public:
  ColumnReader(std::span<std::vector<float>> tables, const Columns& columns)
      : values_(tables[columns.table]),
        rows_(std::ssize(values_) / columns.width),
        row_pitch_(columns.is_transposed ? 1 : columns.width),
        pitch_(columns.is_transposed ? rows_ : 1),
        start_(columns.first * pitch_) {}

  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] float at(int64_t row, int64_t column = 0) const {
    return values_[start_ + row * row_pitch_ + column * pitch_];
  }

 private:
  std::span<const float> values_;
  int64_t rows_;
  int64_t row_pitch_;
  int64_t pitch_;
  int64_t start_;
};

/// Reads one part of a layout as boxes in the pixels of the model's input.
class PartDecoder {
 public:
  PartDecoder(const BoxLayout& layout, const BoxLayout::Part& part,
              std::span<std::vector<float>> tables, const Projection& projection)
      : layout_(layout),
        part_(part),
        tables_(tables),
        width_(std::llround(projection.x.input_length)),
        height_(std::llround(projection.y.input_length)) {}

  void add_candidates(float min_score, std::vector<Candidate>& found) const {
    const auto has_all_rows = [&](const std::optional<Columns>& columns) {
      return !columns || ColumnReader(tables_, *columns).rows() == boxes_.rows();
    };
    expect(has_all_rows(part_.scores) && has_all_rows(part_.label), "the lists differ in length");
    for (int64_t row = 0; row < boxes_.rows(); ++row) {
      const float factor = part_.objectness ? value(*part_.objectness, row) : 1;
      const auto add = [&](float own_score, int64_t index) {
        const float score = own_score * factor;
        // Some exports pad their lists with -1.
        expect(score >= -1 && score <= 1.01F, "a score is not from 0 to 1");
        if (score < min_score || score <= 0) return;
        found.push_back(box_at(row));
        found.back().score = score;
        found.back().index = static_cast<int>(index);
      };
      if (part_.label) {
        const float label = value(*part_.label, row);
        expect(std::abs(label - std::rint(label)) < 0.1F, "a class is no whole number");
        add(scores_.at(row), std::lrint(std::clamp(label, 0.0F, 1e6F)));
      } else if (layout_.scores == Scores::sigmoid) {
        for (int64_t c = 0; c < layout_.classes; ++c) add(scores_.at(row, c), c);
      } else {
        int64_t best = layout_.starts_with_background && layout_.classes > 1 ? 1 : 0;
        for (int64_t c = best + 1; c < layout_.classes; ++c)
          best = scores_.at(row, c) > scores_.at(row, best) ? c : best;
        add(scores_.at(row, best), best);
      }
    }
  }

 private:
  using Geometry = BoxLayout::Geometry;

  struct Cell {
    double left;
    double top;
    double side;
  };

  static void expect(bool holds, const char* otherwise) {
    if (!holds) fail(ErrorCode::bad_output, "{}", otherwise);
  }

  [[nodiscard]] float value(const Columns& columns, int64_t row) const {
    return ColumnReader(tables_, columns).at(row);
  }

  /// Whether the boxes run from 0 to 1 rather than in pixels. The same form comes in both, and no
  /// detector has all of its boxes within the first few pixels.
  [[nodiscard]] bool holds_shares() const {
    constexpr float largest_share = 4;
    for (int64_t row = 0; row < boxes_.rows(); ++row) {
      for (int64_t column = 0; column < 4; ++column) {
        if (boxes_.at(row, column) > largest_share) return false;
      }
    }
    return true;
  }

  [[nodiscard]] Cell cell_at(int64_t row) const {
    int64_t cell = row / part_.anchors;
    for (const int stride : part_.strides) {
      const int64_t columns = cells_along(width_, stride);
      const int64_t cells = columns * cells_along(height_, stride);
      if (const int64_t line = cell / columns; cell < cells) {
        return {static_cast<double>(cell % columns * stride), static_cast<double>(line * stride),
                static_cast<double>(stride)};
      }
      cell -= cells;
    }
    fail(ErrorCode::bad_output, "there are more boxes than cells");
  }

  [[nodiscard]] Candidate box_at(int64_t row) const {
    const auto along = [&](int axis) -> Span {
      const int64_t column = layout_.geometry == Geometry::swapped_corners ? 1 - axis : axis;
      const double first = boxes_.at(row, column);
      const double second = boxes_.at(row, column + 2);
      if (!part_.strides.empty()) {
        const Cell cell = cell_at(row);
        const double start = axis == 0 ? cell.left : cell.top;
        return layout_.geometry == Geometry::cell_offsets
                   ? around(start + first * cell.side, std::exp(second) * cell.side)
                   : Span{start - first * cell.side, start + second * cell.side};
      }
      const auto unit = static_cast<double>(!are_shares_ ? 1 : axis == 0 ? width_ : height_);
      if (layout_.geometry == Geometry::centre) return around(first * unit, second * unit);
      return {first * unit, second * unit};
    };
    const Span x = along(0);
    const Span y = along(1);
    if (!part_.angle) return {x, y};
    const double angle = value(*part_.angle, row);
    const double cosine = std::abs(std::cos(angle));
    const double sine = std::abs(std::sin(angle));
    return {.x = around(x.centre(), x.length() * cosine + y.length() * sine),
            .y = around(y.centre(), x.length() * sine + y.length() * cosine),
            .shape = Covariance::of(x.length(), y.length(), angle)};
  }

  const BoxLayout& layout_;
  const BoxLayout::Part& part_;
  std::span<std::vector<float>> tables_;
  int64_t width_;
  int64_t height_;
  ColumnReader boxes_{tables_, part_.box};
  ColumnReader scores_{tables_, part_.scores};
  bool are_shares_ = holds_shares();
};

/// Centres and sizes, read as corners, end before they start for about three boxes in four.
void check_corners(const ColumnReader& boxes) {
  int64_t inverted = 0;
  for (int64_t row = 0; row < boxes.rows(); ++row)
    inverted += boxes.at(row, 2) < boxes.at(row, 0) || boxes.at(row, 3) < boxes.at(row, 1) ? 1 : 0;
  if (3 * inverted > boxes.rows()) fail(ErrorCode::bad_output, "many boxes end before they start");
}

std::vector<Candidate> candidates_of(const BoxLayout& layout, std::span<std::vector<float>> tables,
                                     const Projection& projection, float min_score) {
  std::vector<Candidate> found;
  for (const BoxLayout::Part& part : layout.parts) {
    if (layout.geometry == BoxLayout::Geometry::corners && !part.label)
      check_corners({tables, part.box});
    const std::span<float> logits = tables[part.scores.table];
    const int64_t width = part.scores.width;
    for (int64_t i = 0; layout.scores != Scores::final && i < std::ssize(logits); i += width)
      make_scores(logits.subspan(i, width), layout.scores);
    PartDecoder(layout, part, tables, projection).add_candidates(min_score, found);
  }
  return found;
}

}  // namespace

BoxHead::BoxHead(KnownBoxes known, const ClassifierOptions& options)
    : form_(&known.form),
      layout_(std::move(known.layout)),
      min_score_(options.min_score.value_or(form_->min_score)),
      suppression_(preset_suppression(options.preset).value_or(Suppression{form_->overlap})) {
  suppression_.overlap = options.overlap.value_or(suppression_.overlap);
}

std::string BoxHead::summary() const {
  std::string text = fmt::format("{}boxes as {} gives them, from a score of {:g}",
                                 layout_.parts[0].angle ? "turned " : "", form_->name, min_score_);
  if (suppression_.overlap < 1)
    text += fmt::format(", up to an overlap of {:g}", suppression_.overlap);
  return text;
}

std::vector<Detection> BoxHead::read(std::span<std::vector<float>> values,
                                     const Projection& projection,
                                     std::span<const std::string> labels, float min_score) const {
  constexpr std::size_t most_boxes = 300;
  std::vector<Candidate> all =
      about(fmt::format("output '{}' is not as {} gives it", outputs()[0].name(), form_->name),
            [&] { return candidates_of(layout_, values, projection, min_score); });
  std::ranges::stable_sort(all, std::greater{}, &Candidate::score);
  const auto in_picture = [&](Span span, const Projection::Axis& axis) {
    span = {axis.to_picture(span.start), axis.to_picture(span.end)};
    if (!suppression_.slides_inside) return span;
    return Span{std::max(span.start, 0.0),
                std::min(std::max(span.start, 0.0) + span.length(), axis.picture_length)};
  };
  const bool are_turned = layout_.parts[0].angle.has_value();
  const auto overlap_of = are_turned ? probabilistic_overlap : intersection_over_union;
  std::vector<Candidate> kept;
  std::vector<Detection> detections;
  for (const Candidate& in_input : all) {
    const Span across = in_picture(in_input.x, projection.x);
    const Span down = in_picture(in_input.y, projection.y);
    // A turned box keeps its shape only in the input's pixels.
    const Candidate next =
        are_turned ? in_input : Candidate{across, down, in_input.score, in_input.index};
    const auto hides_next = [&](const Candidate& better) {
      return (suppression_.across_classes || better.index == next.index) &&
             overlap_of(better, next) > suppression_.overlap;
    };
    if (kept.size() == most_boxes) break;
    if (suppression_.overlap < 1 && std::ranges::any_of(kept, hides_next)) continue;
    kept.push_back(next);
    const Span x = across.within({0, projection.x.picture_length});
    const Span y = down.within({0, projection.y.picture_length});
    if (!(x.length() > 0 && y.length() > 0)) continue;
    const auto whole = [](double place) { return static_cast<int>(std::lrint(place)); };
    detections.push_back(
        {next.index,
         next.index < std::ssize(labels) ? labels[next.index] : std::to_string(next.index),
         next.score,
         {whole(x.start), whole(y.start), whole(x.end) - whole(x.start),
          whole(y.end) - whole(y.start)}});
  }
  return detections;
}

}  // namespace infer
