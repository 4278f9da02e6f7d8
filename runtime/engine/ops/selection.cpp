// Operators whose output is as long as the data makes it. Each is bound only when its inputs'
// elements are known: by folding, or in a plan's tail.
#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/ops/axes.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

struct Corners {
  float top;
  float left;
  float bottom;
  float right;

  static Corners of(const float* box, bool is_centred) {
    if (is_centred)
      return {box[1] - box[3] / 2, box[0] - box[2] / 2, box[1] + box[3] / 2, box[0] + box[2] / 2};
    return {std::min(box[0], box[2]), std::min(box[1], box[3]), std::max(box[0], box[2]),
            std::max(box[1], box[3])};
  }

  [[nodiscard]] float area() const { return (bottom - top) * (right - left); }

  [[nodiscard]] bool overlaps(const Corners& other, float threshold) const {
    const Corners both{std::max(top, other.top), std::max(left, other.left),
                       std::min(bottom, other.bottom), std::min(right, other.right)};
    return both.bottom > both.top && both.right > both.left &&
           both.area() / (area() + other.area() - both.area()) > threshold;
  }
};

/// The boxes that have been kept, in vertical strips. A box is listed in each strip that it
/// touches, so a candidate is compared only with its neighbours. That matters most where an
/// exporter has moved each class's boxes aside, to suppress all classes in one node.
class KeptBoxes {
 public:
  explicit KeptBoxes(std::span<const Corners> candidates) {
    constexpr double most_strips = 1024;
    double widths = 0;
    double end = -HUGE_VAL;
    for (const Corners& box : candidates) {
      if (!std::isfinite(box.right - box.left)) continue;
      start_ = std::min<double>(start_, box.left);
      end = std::max<double>(end, box.right);
      widths += std::abs(box.right - box.left);
    }
    const double count = (end - start_) * static_cast<double>(candidates.size()) / widths;
    strips_.resize(count > 1 ? static_cast<std::size_t>(std::min(count, most_strips)) : 1);
    strips_a_unit_ = static_cast<double>(strips_.size()) / (end - start_);
  }

  /// Keeps `box` and returns true, unless it overlaps a kept one by more than `threshold`.
  bool offer(const Corners& box, float threshold) {
    const std::size_t first = strip_at(box.left);
    const auto touched =
        std::span(strips_).subspan(first, std::max(first, strip_at(box.right)) - first + 1);
    for (const std::vector<Corners>& strip : touched) {
      for (const Corners& kept : strip) {
        if (box.overlaps(kept, threshold)) return false;
      }
    }
    for (std::vector<Corners>& strip : touched) strip.push_back(box);
    return true;
  }

 private:
  [[nodiscard]] std::size_t strip_at(float x) const {
    const double place = (x - start_) * strips_a_unit_;
    const auto last = static_cast<double>(strips_.size() - 1);
    return place > 0 ? static_cast<std::size_t>(std::min(place, last)) : 0;
  }

  double start_ = HUGE_VAL;
  double strips_a_unit_ = 0;
  std::vector<std::vector<Corners>> strips_;
};

struct Suppression {
  int64_t most;
  float overlap;
  float least_score;  ///< NaN if there is none.
  bool is_centred;

  /// The positions of the boxes that stay, the best first. Of equal scores, the earlier one wins.
  [[nodiscard]] Shape survivors(const float* boxes, std::span<const float> scores) const {
    Shape order;
    for (int64_t i = 0; i < std::ssize(scores); ++i) {
      if (!std::isnan(scores[i]) && !(scores[i] <= least_score)) order.push_back(i);
    }
    std::ranges::stable_sort(order, std::greater{}, [&](int64_t i) { return scores[i]; });
    std::vector<Corners> candidates;
    for (const int64_t i : order) candidates.push_back(Corners::of(boxes + 4 * i, is_centred));

    KeptBoxes kept(candidates);
    Shape positions;
    for (std::size_t i = 0; i < order.size() && std::ssize(positions) < most; ++i) {
      if (kept.offer(candidates[i], overlap)) positions.push_back(order[i]);
    }
    return positions;
  }
};

}  // namespace

Binding non_max_suppression(const Call& call) {
  const Shape& boxes = call.float_shape(0);
  const Shape& scores = call.float_shape(1);
  require(boxes.size() == 3 && scores.size() == 3 && boxes == Shape{scores[0], scores[2], 4},
          "boxes {} do not fit scores {}", shape_text(boxes), shape_text(scores));
  const Suppression suppression{call.has(2) ? call.integer(2) : 0, call.has(3) ? call.scalar(3) : 0,
                                call.has(4) ? call.scalar(4) : NAN,
                                call.node.flag("center_point_box")};
  require(suppression.overlap >= 0 && suppression.overlap <= 1,
          "the threshold of overlap must be from 0 to 1");

  const int64_t count = scores[2];
  const auto rows = std::make_shared<Shape>();
  for (int64_t line = 0; line * count < call.type(1).count(); ++line) {
    const int64_t picture = line / scores[1];
    for (const int64_t box :
         suppression.survivors(call.constant(0).values<float>().data() + picture * count * 4,
                               call.constant(1).values<float>().subspan(line * count, count))) {
      rows->insert(rows->end(), {picture, line % scores[1], box});
    }
    check_size({DataType::int64, {std::ssize(*rows)}}, call.graph.limits);
  }
  return {{{DataType::int64, {std::ssize(*rows) / 3, 3}}}, Plain{}, [rows](const Operands& data) {
            std::ranges::copy(*rows, data.out<int64_t>());
          }};
}

Binding non_zero(const Call& call) {
  return visit_element(call.type().element, [&]<typename T>(T) -> Binding {
    const int64_t size = call.type().count();
    const int64_t found = size - std::ranges::count(call.constant(0).values<T>(), T{});
    return {{{DataType::int64, {call.rank(), found}}},
            Plain{},
            [size, found, shape = call.shape()](const Operands& data) {
              if (shape.empty()) return;
              const T* input = data.in<T>();
              auto* column = data.out<int64_t>();
              for (int64_t i = 0; i < size; ++i) {
                if (input[i] == T{}) continue;
                int64_t rest = i;
                for (int64_t axis = std::ssize(shape) - 1; axis > 0; rest /= shape[axis--])
                  column[axis * found] = rest % shape[axis];
                *column++ = rest;
              }
            }};
  });
}

Binding compress(const Call& call) {
  require(call.type(1).element == DataType::boolean && call.rank(1) == 1,
          "the condition must be a vector of bool");
  const bool has_axis = call.node.attributes.contains("axis");
  const Shape shape = has_axis ? call.shape() : Shape{call.type().count()};
  const int64_t axis = has_axis ? call.axis(0) : 0;
  const int64_t length = shape[axis];
  const int64_t tested = std::min(length, call.shape(1)[0]);
  const int64_t kept = std::ranges::count(call.constant(1).values<bool>().first(tested), true);
  const TensorType type{call.type().element, with_dimension(shape, axis, kept)};
  const int64_t lines = type.count() > 0 ? count_between(shape, 0, axis) : 0;
  const int64_t size =
      count_between(shape, axis + 1, std::ssize(shape)) * element_size(type.element);
  return {{type}, Plain{}, [=](const Operands& data) {
            auto* output = data.out<std::byte>();
            for (int64_t line = 0; line < lines; ++line) {
              for (int64_t i = 0; i < tested; ++i) {
                if (!data.in<bool>(1)[i]) continue;
                output =
                    std::copy_n(data.in<std::byte>() + (line * length + i) * size, size, output);
              }
            }
          }};
}

}  // namespace infer::ops
