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
  [[nodiscard]] Span within(Span other) const {
    return {std::max(start, other.start), std::min(end, other.end)};
  }
};

Span between(double start, double end) { return {start, end}; }
Span around(double centre, double length) { return {centre - length / 2, centre + length / 2}; }

const Output* named(std::span<const Output> outputs, std::string_view name) {
  const auto found = std::ranges::find(outputs, name, &Output::name);
  return found != outputs.end() && found->shape().size() == 3 && found->is_real() ? &*found
                                                                                  : nullptr;
}

}  // namespace

struct BoxHead::Candidate {
  Span x;
  Span y;
  float score;
  int index;

  [[nodiscard]] double overlap(const Candidate& other) const {
    const double both = x.within(other.x).length() * y.within(other.y).length();
    return both / (x.length() * y.length() + other.x.length() * other.y.length() - both);
  }
};

BoxHead::BoxHead(Form form, std::vector<Output> outputs, int64_t classes)
    : form_(form), outputs_(std::move(outputs)), classes_(classes) {
  if (form >= Form::softmax_queries) min_score_ = 0.5F;
  if (form == Form::columns) suppression_.overlap = 0.7F;
  if (form == Form::with_objectness) suppression_.overlap = 0.45F;
}

std::optional<BoxHead> BoxHead::find(std::span<const Output> outputs, const OutputHints& hints,
                                     int64_t classes, bool is_expected) {
  const Output* logits = named(outputs, "logits");
  const Output* boxes = named(outputs, "pred_boxes");
  if (logits != nullptr && boxes != nullptr && logits->shape()[2] > 0 &&
      boxes->shape() == Shape{logits->shape()[0], logits->shape()[1], 4}) {
    const int64_t columns = logits->shape()[2];
    if (!hints.scores && classes == 0) {
      fail(ErrorCode::bad_config,
           "nothing says whether the last class means \"no object\": keep config.json beside the "
           "model, or give --scores softmax if it does and sigmoid if not");
    }
    const bool has_nothing = hints.scores ? hints.scores == Scores::softmax : classes != columns;
    return BoxHead(has_nothing ? Form::softmax_queries : Form::sigmoid_queries, {*logits, *boxes},
                   columns - (has_nothing ? 1 : 0));
  }
  for (const Output& output : outputs) {
    if (output.shape().size() != 3 || !output.is_real() || output.is_list() ||
        (!is_expected && classes == 0))
      continue;
    std::optional<BoxHead> head = of_rows(output, hints, classes);
    if (head && (is_expected || output.last_step() == "Concat")) return head;
  }
  return std::nullopt;
}

/// The metadata comes first, since three forms have the same shape. Masks and key points add
/// channels after the classes.
std::optional<BoxHead> BoxHead::of_rows(const Output& output, const OutputHints& hints,
                                        int64_t classes) {
  using Family = OutputHints::Family;
  constexpr int64_t most_chosen = 1000;
  const int64_t rows = output.shape()[1];
  const int64_t columns = output.shape()[2];
  const auto head = [&](Form form, int64_t room) {
    const bool fits = room > 0 && (classes == 0 || classes == room ||
                                   (classes < room && hints.family != Family::unknown));
    return fits ? std::optional(BoxHead(form, {output}, classes > 0 ? classes : room))
                : std::nullopt;
  };
  if (hints.family == Family::rt_detr) {
    return columns == 6 && (classes != 2 || hints.is_end_to_end)
               ? BoxHead(Form::chosen_shares, {output}, classes)
               : head(Form::scored_shares, columns - 4);
  }
  const bool has_chosen = hints.is_end_to_end ||
                          (hints.family != Family::yolov5 && columns == 6 && rows <= most_chosen);
  if (has_chosen && columns >= 6) return BoxHead(Form::corners, {output}, classes);
  const bool is_upright =
      hints.family == Family::unknown ? rows < columns : hints.family == Family::ultralytics;
  return is_upright ? head(Form::columns, rows - 4) : head(Form::with_objectness, columns - 5);
}

void BoxHead::adjust(const ClassifierOptions& options) {
  if (const auto usual = preset_suppression(options.preset)) suppression_ = *usual;
  suppression_.overlap = options.overlap.value_or(suppression_.overlap);
  min_score_ = options.min_score.value_or(min_score_);
}

std::string BoxHead::summary() const {
  constexpr std::array names{"YOLOv8",  "YOLOv5", "end-to-end YOLO", "RT-DETR",
                             "RT-DETR", "DETR",   "RT-DETR"};
  std::string text = fmt::format("boxes as {} gives them, from a score of {:g}",
                                 names.at(static_cast<std::size_t>(form_)), min_score_);
  if (suppression_.overlap < 1)
    text += fmt::format(", up to an overlap of {:g}", suppression_.overlap);
  return text;
}

std::vector<BoxHead::Candidate> BoxHead::candidates(std::span<std::vector<float>> values,
                                                    float min_score) const {
  const bool is_upright = form_ == Form::columns;
  const int64_t count = outputs_[0].shape()[is_upright ? 2 : 1];
  const int64_t width = outputs_[0].shape()[is_upright ? 1 : 2];
  const bool has_queries = form_ >= Form::softmax_queries;
  const Scores of_queries = form_ == Form::softmax_queries ? Scores::softmax : Scores::sigmoid;
  const int64_t first_class = has_queries ? 0 : form_ == Form::with_objectness ? 5 : 4;
  const auto span = form_ == Form::corners ? between : around;
  std::vector<Candidate> found;
  for (int64_t i = 0; i < count; ++i) {
    const auto at = [&](int64_t field) {
      return values[0][is_upright ? field * count + i : i * width + field];
    };
    const auto add = [&](float score, int64_t index) {
      if (score < min_score || score <= 0) return;
      const auto box = [&](int64_t field) {
        return has_queries ? values[1][4 * i + field] : at(field);
      };
      found.push_back({span(box(0), box(2)), span(box(1), box(3)), score, static_cast<int>(index)});
    };
    if (has_queries) make_scores(std::span(values[0]).subspan(i * width, width), of_queries);
    if (form_ == Form::corners || form_ == Form::chosen_shares) {
      add(at(4), std::lrint(std::clamp(at(5), 0.0F, 1e6F)));
    } else if (form_ == Form::sigmoid_queries) {
      for (int64_t c = 0; c < classes_; ++c) add(at(c), c);
    } else {
      int64_t best = 0;
      for (int64_t c = 1; c < classes_; ++c)
        best = at(first_class + c) > at(first_class + best) ? c : best;
      add(at(first_class + best) * (form_ == Form::with_objectness ? at(4) : 1), best);
    }
  }
  return found;
}

std::vector<Detection> BoxHead::read(std::span<std::vector<float>> values,
                                     const Projection& projection,
                                     std::span<const std::string> labels, float min_score) const {
  constexpr std::size_t most_boxes = 300;
  std::vector<Candidate> all = candidates(values, min_score);
  std::ranges::stable_sort(all, std::greater{}, &Candidate::score);
  const auto in_picture = [&](Span span, const Projection::Axis& axis) {
    const double unit = form_ >= Form::chosen_shares ? axis.input_length : 1;
    span = {axis.to_picture(span.start * unit), axis.to_picture(span.end * unit)};
    if (!suppression_.slides_inside) return span;
    return Span{std::max(span.start, 0.0),
                std::min(std::max(span.start, 0.0) + span.length(), axis.picture_length)};
  };
  std::vector<Candidate> kept;
  std::vector<Detection> detections;
  for (Candidate next : all) {
    next.x = in_picture(next.x, projection.x);
    next.y = in_picture(next.y, projection.y);
    const auto hides_it = [&](const Candidate& better) {
      return (suppression_.across_classes || better.index == next.index) &&
             better.overlap(next) > suppression_.overlap;
    };
    if (kept.size() == most_boxes) break;
    if (suppression_.overlap < 1 && std::ranges::any_of(kept, hides_it)) continue;
    kept.push_back(next);
    const Span x = next.x.within({0, projection.x.picture_length});
    const Span y = next.y.within({0, projection.y.picture_length});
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
