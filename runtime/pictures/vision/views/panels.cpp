// Two searches share the work. One cuts the picture along seams that cross all of it, and then cuts
// each piece likewise. The other looks for rectangles of shorter seams, such as an inset has.
#include "pictures/vision/views/panels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "pictures/vision/prepare/resize.h"
#include "pictures/vision/views/seams.h"

namespace infer {
namespace {

constexpr std::size_t most_panels = 64;  // Of each kind: for a model, and only for hashes.

/// The mean vote of Seams that a line needs. tools/bench/panels measures what a change does.
namespace level {
constexpr float faintest = 0.44F;       // Of any cut, and of any side of an inset.
constexpr float cut = 0.62F;            // Of a cut that nothing else speaks for.
constexpr float cut_in_cell = 0.54F;    // Of a cut through one of several pictures.
constexpr float cut_on_grid = 0.52F;    // Of a cut at a half, a third or a quarter.
constexpr float quarter_of_cut = 0.4F;  // Of each quarter of a cut.
constexpr float inset = 0.53F;          // Of an inset's four sides together.
constexpr float half_of_side = 0.36F;   // Of each half of an inset's side.
constexpr float past_corner = 0.42F;    // Of a line that goes on past an inset's corner.
}  // namespace level

/// Its span of x, and its span of y.
using Rectangle = std::array<Span, 2>;

float area_of(const Rectangle& rectangle) { return rectangle[0].length() * rectangle[1].length(); }

float shared_area(const Rectangle& one, const Rectangle& other) {
  const auto shared = [&](int axis) {
    return std::max(0.0F, std::min(one[axis].end, other[axis].end) -
                              std::max(one[axis].begin, other[axis].begin));
  };
  return shared(0) * shared(1);
}

bool covers_most_of(const Rectangle& one, const Rectangle& other) {
  return shared_area(one, other) > 0.7F * area_of(other);
}

/// Whether `inner` lies within `outer`, and touches none of its sides.
bool is_well_within(const Rectangle& inner, const Rectangle& outer) {
  return inner[0].begin > outer[0].begin && inner[0].end < outer[0].end &&
         inner[1].begin > outer[1].begin && inner[1].end < outer[1].end;
}

Rectangle bounds_of(const std::vector<Rectangle>& rectangles) {
  Rectangle bounds = rectangles[0];
  for (const Rectangle& each : rectangles) {
    for (const int axis : {0, 1}) {
      bounds[axis] = {std::min(bounds[axis].begin, each[axis].begin),
                      std::max(bounds[axis].end, each[axis].end)};
    }
  }
  return bounds;
}

/// Whether `place` is at a half, a third or a quarter of `span`, where a grid has its seams.
bool is_on_grid(float place, Span span) {
  return std::ranges::any_of(std::array{3.0F, 4.0F}, [&](float cells) {
    const float cell = span.length() / cells;
    const float nearest = std::clamp(std::round((place - span.begin) / cell), 1.0F, cells - 1);
    return std::abs(span.begin + nearest * cell - place) <= 1.5F;
  });
}

/// The votes beyond level::inset that make a rectangle an inset. A long one is more often a sign.
float doubt_about(const Rectangle& rectangle) {
  const auto [shorter, longer] = std::minmax({rectangle[0].length(), rectangle[1].length()});
  return longer > 2 * shorter ? 39 : 9;
}

class PanelSearch {
 public:
  struct Find {
    Rectangle rectangle;
    bool is_only_for_hashes;
  };

  PanelSearch(const PictureView& picture, float least_side)
      : seams_{Seams(picture, Seams::Direction::vertical),
               Seams(picture, Seams::Direction::horizontal)},
        whole_{Span{0, static_cast<float>(picture.width())},
               Span{0, static_cast<float>(picture.height())}},
        least_side_(least_side) {}

  /// The largest come first.
  std::vector<Find> run() && {
    divide(whole_, /*is_cell=*/false);
    for (const Rectangle& inset : insets()) divide(inset, /*is_cell=*/false);
    std::ranges::stable_sort(finds_, {}, [](const Find& find) { return -area_of(find.rectangle); });
    std::vector shown{whole_};
    std::size_t hashed = 0;
    std::vector<Find> kept;
    for (auto [rectangle, is_only_for_hashes] : finds_) {
      is_only_for_hashes = is_only_for_hashes || shown.size() > most_panels ||
                           std::ranges::any_of(shown, [&](const Rectangle& larger) {
                             return covers_most_of(rectangle, larger);
                           });
      if (!is_only_for_hashes) shown.push_back(rectangle);
      if (!is_only_for_hashes || ++hashed <= most_panels)
        kept.push_back({rectangle, is_only_for_hashes});
    }
    return kept;
  }

 private:
  /// A line as the side of a rectangle. The picture's border is a side that has no samples.
  struct Side {
    float place;
    Seams::Support support;
    const Seams::Line* line = nullptr;
  };
  struct Candidate {
    Rectangle rectangle;
    float merit;
  };

  [[nodiscard]] bool is_large(const Rectangle& rectangle) const {
    return std::min(rectangle[0].length(), rectangle[1].length()) >= least_side_;
  }

  [[nodiscard]] bool has_shape_of_picture(const Rectangle& rectangle) const {
    constexpr float longest_ratio = 3.2F;
    return is_large(rectangle) && rectangle[0].length() <= longest_ratio * rectangle[1].length() &&
           rectangle[1].length() <= longest_ratio * rectangle[0].length();
  }

  /// False of a margin, a gap or a blurred background.
  [[nodiscard]] bool has_detail(const Rectangle& rectangle) const {
    constexpr float least_share = 0.15F;
    const auto [left, right] = rectangle[0];
    return seams_[0].share_of_detail({left + 1, right - 1}, rectangle[1], /*noise=*/2) >=
           least_share;
  }

  void add(const Rectangle& rectangle, bool is_only_for_hashes) {
    if (rectangle == whole_ || !has_shape_of_picture(rectangle)) return;
    const auto known = std::ranges::find(finds_, rectangle, &Find::rectangle);
    if (known != finds_.end()) {
      known->is_only_for_hashes = known->is_only_for_hashes && is_only_for_hashes;
    } else if (has_detail(rectangle)) {
      finds_.push_back({rectangle, is_only_for_hashes});
    }
  }

  /// Whether a plain band runs along either side of the line, as a frame or a caption's bar does.
  [[nodiscard]] bool borders_margin(int axis, float place, const Rectangle& rectangle) const {
    constexpr float most_detail = 0.04F;
    return std::ranges::any_of(std::array{place - 5, place + 1.5F}, [&](float begin) {
      const Span band{begin, begin + 4};
      return band.begin >= rectangle[axis].begin && band.end <= rectangle[axis].end &&
             seams_[axis].share_of_detail(band, rectangle[1 - axis], /*noise=*/4) < most_detail;
    });
  }

  /// The places along `axis` of the rectangle's two ends, and of the seams that cross all of it.
  /// A fainter seam will do where one is likely: on a grid, in a collage, or beside a margin.
  [[nodiscard]] std::vector<float> cuts(int axis, const Rectangle& rectangle, bool is_cell) const {
    const Seams& seams = seams_[axis];
    const Span across = rectangle[axis];
    const Span along = rectangle[1 - axis];
    std::vector places{across.begin};
    for (const Seams::Line& line : seams.lines()) {
      if (line.place <= across.begin + 1 || line.place >= across.end - 1) continue;
      const Seams::Support support = seams.support(line, along);
      if (support.above(level::faintest) < 0) continue;
      const float needed = is_on_grid(line.place, across) ? level::cut_on_grid
                           : is_cell                      ? level::cut_in_cell
                                                          : level::cut;
      if ((support.above(needed) >= 0 &&
           seams.is_unbroken(line, along, 4, level::quarter_of_cut)) ||
          borders_margin(axis, line.place, rectangle)) {
        places.push_back(line.place);
      }
    }
    places.push_back(across.end);
    return places;
  }

  /// Adds the rectangle and its pieces. `is_cell` says that it is one of several pictures.
  void divide(const Rectangle& rectangle, bool is_cell) {
    if (divided_.size() >= 4 * most_panels || std::ranges::count(divided_, rectangle) > 0) return;
    divided_.push_back(rectangle);
    const std::array places{cuts(0, rectangle, is_cell), cuts(1, rectangle, is_cell)};
    if (places[0].size() == 2 && places[1].size() == 2) return add(rectangle, false);

    std::vector<Rectangle> pieces;
    for (std::size_t y = 1; y < places[1].size(); ++y) {
      for (std::size_t x = 1; x < places[0].size(); ++x) {
        const Rectangle piece{Span{places[0][x - 1], places[0][x]},
                              Span{places[1][y - 1], places[1][y]}};
        if (is_large(piece)) pieces.push_back(piece);
      }
    }
    std::vector<Rectangle> pictures;
    std::ranges::copy_if(pieces, std::back_inserter(pictures),
                         [&](const Rectangle& piece) { return has_detail(piece); });
    // Two halves of a cell may be one photo that a horizon or a wall has cut.
    const auto shown = std::ranges::count_if(
        pictures, [&](const Rectangle& piece) { return has_shape_of_picture(piece); });
    add(rectangle,
        /*is_only_for_hashes=*/shown > (is_cell ? 2 : 1));
    if (!pictures.empty()) add(bounds_of(pictures), /*is_only_for_hashes=*/true);
    if (rectangle == whole_) add_trimmings(places);
    for (const Rectangle& piece : pieces) divide(piece, is_cell || pictures.size() > 1);
  }

  /// Guesses at what the picture was before it got a bar or a frame. The original may have seams of
  /// its own, and may be of the frame's colour along some sides.
  void add_trimmings(const std::array<std::vector<float>, 2>& places) {
    constexpr std::size_t most_bars = 6;
    std::array<std::optional<float>, 2> frame;
    for (const int axis : {0, 1}) {
      const std::vector<float>& all = places[axis];
      const float length = whole_[axis].end;
      if (all.size() == 2) continue;
      frame[axis] = std::min(all[1], length - all[all.size() - 2]);
      for (std::size_t i = 1; i + 1 < all.size() && all.size() - 2 <= most_bars; ++i) {
        Rectangle rest = whole_;
        rest[axis] = all[i] < length / 2 ? Span{all[i], length} : Span{0, all[i]};
        add(rest, /*is_only_for_hashes=*/true);
      }
    }
    const float across = frame[0].value_or(frame[1].value_or(0));
    const float down = frame[1].value_or(across);
    add({Span{across, whole_[0].end - across}, Span{down, whole_[1].end - down}},
        /*is_only_for_hashes=*/true);
  }

  /// Null stands for the picture's border, which needs no votes.
  [[nodiscard]] std::optional<Seams::Support> support_as_side(int axis, const Seams::Line* line,
                                                              Span along) const {
    if (line == nullptr) return Seams::Support{};
    const Seams::Support support = seams_[axis].support(*line, along);
    if (support.above(level::faintest) < 0 ||
        !seams_[axis].is_unbroken(*line, along, 2, level::half_of_side))
      return std::nullopt;
    return support;
  }

  /// The votes that a side gets past its corners. The sides of an inset end there, but shelves,
  /// tiles and fences go on.
  [[nodiscard]] float overshoot_of(int axis, const Seams::Line* line, Span side) const {
    if (line == nullptr) return 0;
    const float reach = least_side_ / 2;
    const auto votes = [&](Span span) {
      return std::max(seams_[axis].support(*line, span).above(level::past_corner), 0.0F);
    };
    return votes({std::max(side.begin - reach, 0.0F), side.begin}) +
           votes({side.end, std::min(side.end + reach, whole_[1 - axis].end)});
  }

  /// The picture's left and right borders, and between them the best few seams that run `down`.
  void list_upright_sides(Span down, std::vector<Side>& sides) const {
    constexpr std::size_t most_sides = 10;
    sides.clear();
    for (const Seams::Line& line : seams_[0].lines()) {
      if (const auto support = support_as_side(0, &line, down))
        sides.push_back({line.place, *support, &line});
    }
    if (sides.size() > most_sides) {
      std::ranges::sort(sides, {},
                        [](Side side) { return std::pair(-side.support.votes, side.place); });
      sides.resize(most_sides);
      std::ranges::sort(sides, {}, &Side::place);
    }
    sides.insert(sides.begin(), {0, {}});
    sides.push_back({whole_[0].end, {}});
  }

  /// Adds the rectangles that have this top and bottom, and sides too clear to be chance.
  void list_candidates(const Seams::Line* top, const Seams::Line* bottom, std::vector<Side>& sides,
                       std::vector<Candidate>& candidates) const {
    const Span down{top != nullptr ? top->place : 0,
                    bottom != nullptr ? bottom->place : whole_[1].end};
    if (down.length() < least_side_ || down == whole_[1]) return;
    list_upright_sides(down, sides);
    for (auto left = sides.begin(); left != sides.end(); ++left) {
      for (auto right = left + 1; right != sides.end(); ++right) {
        const Rectangle rectangle{Span{left->place, right->place}, down};
        if (rectangle[0] == whole_[0] || !has_shape_of_picture(rectangle) ||
            area_of(rectangle) < 3 * least_side_ * least_side_) {
          continue;
        }
        const auto above = support_as_side(1, top, rectangle[0]);
        const auto below = above ? support_as_side(1, bottom, rectangle[0]) : std::nullopt;
        if (!below) continue;
        const Seams::Support all = left->support + right->support + *above + *below;
        const float surplus = all.above(level::inset) - doubt_about(rectangle);
        if (surplus < 0) continue;
        const float overshoot =
            overshoot_of(0, left->line, down) + overshoot_of(0, right->line, down) +
            overshoot_of(1, top, rectangle[0]) + overshoot_of(1, bottom, rectangle[0]);
        if (surplus >= 1.5F * overshoot)
          candidates.push_back({rectangle, all.above(level::inset) / std::sqrt(all.samples)});
      }
    }
  }

  /// The best come first.
  [[nodiscard]] std::vector<Candidate> candidates() const {
    std::vector<const Seams::Line*> rows{nullptr};
    for (const Seams::Line& line : seams_[1].lines()) rows.push_back(&line);
    rows.push_back(nullptr);
    std::vector<Candidate> all;
    std::vector<Side> sides;
    for (auto top = rows.begin(); top != rows.end(); ++top) {
      for (auto bottom = top + 1; bottom != rows.end(); ++bottom)
        list_candidates(*top, *bottom, sides, all);
    }
    std::ranges::stable_sort(all, std::greater{}, &Candidate::merit);
    all.resize(std::min(all.size(), 4 * most_panels));
    return all;
  }

  /// The best rectangles that hardly overlap, unless one is well within another. The first few
  /// that lose are added for hashes, since a border or a speech bubble doubles every side.
  std::vector<Rectangle> insets() {
    int second_guesses = 6;
    std::vector<Rectangle> chosen;
    for (const Candidate& candidate : candidates()) {
      const Rectangle& rectangle = candidate.rectangle;
      const bool is_apart = std::ranges::all_of(chosen, [&](const Rectangle& other) {
        return shared_area(rectangle, other) < std::min(area_of(rectangle), area_of(other)) / 5 ||
               is_well_within(rectangle, other) || is_well_within(other, rectangle);
      });
      if ((!is_apart && second_guesses == 0) || !has_detail(rectangle)) continue;
      if (is_apart) {
        chosen.push_back(rectangle);
      } else {
        add(rectangle, /*is_only_for_hashes=*/true);
        --second_guesses;
      }
    }
    return chosen;
  }

  const std::array<Seams, 2> seams_;  // Those that cut the span of x, and of y.
  const Rectangle whole_;
  const float least_side_;
  std::vector<Rectangle> divided_;
  std::vector<Find> finds_;
};

/// One axis of the picture that is searched, which may be smaller than the one that is stored.
/// Each of its pixels averages the same number of stored ones, and any remainder is left out: a
/// pixel that averaged one more would look like a seam.
class SearchAxis {
 public:
  SearchAxis(Coverage stored, int64_t reduction)
      : stored_(stored),
        reduction_(reduction),
        length_(divide_up(stored.full_length, stored.step) / reduction) {}

  [[nodiscard]] int64_t stored_length() const { return length_ * reduction_; }
  [[nodiscard]] Scaling scaling() const { return {length_, {0, length_}}; }

  [[nodiscard]] int64_t at_full_size(float place) const {
    if (place >= static_cast<float>(length_)) return stored_.full_length;
    const auto scale = static_cast<double>(stored_.step * reduction_);
    return std::clamp<int64_t>(std::llround(place * scale) - stored_.overhang, 0,
                               stored_.full_length);
  }

 private:
  Coverage stored_;
  int64_t reduction_;
  int64_t length_;
};

}  // namespace

std::vector<Panel> panels_in(const PictureView& picture) {
  constexpr int64_t least_searched_side = 224;
  constexpr int64_t least_full_side = 48;  // In less, neither a viewer nor a model makes much out.
  constexpr int64_t longest_ratio = 50;
  const int64_t shorter = std::min(picture.width(), picture.height());
  if (shorter < least_full_side ||
      std::max(picture.width(), picture.height()) > longest_ratio * shorter) {
    return {};
  }
  const int64_t reduction = std::max<int64_t>(shorter / least_searched_side, 1);
  const SearchAxis x(picture.x(), reduction);
  const SearchAxis y(picture.y(), reduction);
  std::optional<Picture> reduced;
  if (reduction > 1) {
    reduced = resize(picture.part({0, 0, x.stored_length(), y.stored_length()}), x.scaling(),
                     y.scaling(), Preprocessing::Filter::box);
  }
  const int64_t least_side = std::max(
      {shorter / reduction / 8, int64_t{32}, least_full_side / (reduction * picture.x().step)});

  std::vector<Panel> panels;
  for (const auto& [rectangle, is_only_for_hashes] :
       PanelSearch(reduced ? PictureView(*reduced) : picture, static_cast<float>(least_side))
           .run()) {
    const int64_t left = x.at_full_size(rectangle[0].begin);
    const int64_t top = y.at_full_size(rectangle[1].begin);
    panels.push_back({{left, top, x.at_full_size(rectangle[0].end) - left,
                       y.at_full_size(rectangle[1].end) - top},
                      is_only_for_hashes});
  }
  return panels;
}

bool is_much_the_same(Area one, Area other) {
  const auto rectangle_of = [](Area area) {
    const auto span = [](int64_t begin, int64_t length) {
      return Span{static_cast<float>(begin), static_cast<float>(begin + length)};
    };
    return Rectangle{span(area.left, area.width), span(area.top, area.height)};
  };
  return covers_most_of(rectangle_of(one), rectangle_of(other)) &&
         covers_most_of(rectangle_of(other), rectangle_of(one));
}

}  // namespace infer
