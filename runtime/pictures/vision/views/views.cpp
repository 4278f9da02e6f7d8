#include "pictures/vision/views/views.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "pictures/media/orientation.h"
#include "pictures/vision/prepare/resize.h"
#include "pictures/vision/views/likeness.h"
#include "pictures/vision/views/panels.h"
#include "pictures/vision/views/regions.h"

namespace infer {
namespace {

constexpr int least_glimpse = 112;
constexpr std::size_t most_recent = 16;
/// Looking at a view that proves to be a repeat costs about a tenth of a run of the model.
constexpr int64_t looks_for_each_view = 10;

double ratio_of(Area area) {
  return static_cast<double>(area.width) / static_cast<double>(area.height);
}

}  // namespace

Views::Views(FrameSource& source, const Preparer& preparer, Settings settings)
    : source_(source),
      preparer_(preparer.for_all_pixels()),
      settings_(settings),
      glimpse_size_{std::max(preparer.recipe().size->height, least_glimpse),
                    std::max(preparer.recipe().size->width, least_glimpse)} {
  LeastSize least = preparer_.least_size();
  if (least) {
    // However small the model's input is. With fewer pixels, the seams between panels blur, and a
    // hash strays from the full picture's.
    constexpr int least_side = 448;
    least->height = std::max(least->height, least_side);
    least->width = std::max(least->width, least_side);
  }
  wishes_ = {least, /*srgb=*/true, settings.threads};
  source.rewind(wishes_);
}

std::optional<Views::View> Views::next() {
  if (!turned_.empty()) {
    View view = std::move(turned_.front());
    turned_.pop_front();
    return view;
  }
  const Preprocessing& recipe = preparer_.recipe();
  const auto [height, width] = glimpse_size_;
  while (!looks_.empty() || take_frame()) {
    const Look look = looks_.front();
    looks_.pop_front();
    const PictureView pixels = pixels_of(look);
    if (look.is_only_for_hashes) {
      return View{frame_->index,
                  frame_->seconds,
                  name_of(look),
                  look.area,
                  preparer_.compact(pixels),
                  0,
                  pdq_hashes(pixels),
                  /*is_only_for_hashes=*/true};
    }
    Picture glimpse = resize(pixels, {width, {0, width}}, {height, {0, height}}, *recipe.filter);
    if (!settings_.only_frame && copies_original(look, glimpse)) continue;
    plan_closer_looks(look, glimpse);
    const bool is_repeat =
        !settings_.only_frame && std::ranges::any_of(recent_, [&](const Picture& earlier) {
          return is_same(glimpse, earlier);
        });
    if (!is_repeat) views_given_ += settings_.turns ? 4 : 1;
    if (++looks_taken_ > looks_for_each_view * settings_.most_views ||
        views_given_ > settings_.most_views) {
      fail(ErrorCode::limit_exceeded, "the picture is past the limit of {} views",
           settings_.most_views);
    }
    if (is_repeat) continue;

    const bool is_resized =
        recipe.fit == Preprocessing::Fit::stretch && recipe.size == glimpse_size_;
    View view{frame_->index, frame_->seconds, name_of(look), look.area,
              preparer_.compact(is_resized ? glimpse : pixels)};
    if (settings_.hashes) view.hashes = pdq_hashes(pixels);
    if (settings_.turns) plan_turns(view, pixels);
    if (recent_.size() == most_recent) recent_.pop_back();
    recent_.push_front(std::move(glimpse));
    if (looks_.empty()) frame_.reset();  // Free the frame before the model runs.
    return view;
  }
  return std::nullopt;
}

std::optional<Frame> Views::next_frame() {
  if (!settings_.only_frame) return source_.next();
  if (frames_seen_ > 0) return std::nullopt;
  return Frame{source_.pick(*settings_.only_frame, wishes_), *settings_.only_frame};
}

bool Views::take_frame() {
  do {
    frame_.reset();
    frame_ = next_frame();
    if (!frame_) return false;
    if (frame_->reading == Reading::usual) {
      is_frame_sampled_ = is_sampled(frame_->index);
      if (is_frame_sampled_) ++frames_seen_;
    }
  } while (!is_frame_sampled_);

  const Area all{0, 0, frame_->picture.x().full_length, frame_->picture.y().full_length};
  is_transparent_ = !frame_->picture.is_opaque();
  if (!is_transparent_) frame_->picture.drop_alpha();
  for (const Backdrop backdrop : {Backdrop::white, Backdrop::black, Backdrop::none}) {
    if (is_transparent_ || backdrop == Backdrop::white)
      looks_.push_back({backdrop, Region::whole, all});
  }
  return true;
}

/// Whether the frame is among the evenly spaced samples. A video skips frames, so each sample is
/// the first frame at or after its position.
bool Views::is_sampled(int index) {
  if (settings_.frames == 0) return true;
  const int64_t total = source_.header().frames;  // A video's last frame may correct it.
  const int64_t count = std::min<int64_t>(settings_.frames, total);
  const int64_t last = total - 1;
  const auto place = [&](int64_t sample) {
    return sample + 1 < count ? sample * last / (count - 1) : last;
  };
  const int64_t before = samples_due_;
  while (samples_due_ < count && place(samples_due_) <= index) ++samples_due_;
  return samples_due_ > before || index == last;
}

PictureView Views::pixels_of(const Look& look) {
  Picture& picture = frame_->picture;
  if (look.region == Region::whole) return {picture, look.backdrop};
  const auto [left, top, width, height] = look.area;
  if (picture.x().step > 1 && (width / picture.x().step < glimpse_size_.width ||
                               height / picture.x().step < glimpse_size_.height)) {
    picture =
        settings_.only_frame ? source_.pick(frame_->index, {.srgb = true}) : source_.in_full();
  }
  const auto stored = [](int64_t start, int64_t length, Coverage axis) {
    const int64_t end = divide_up(axis.full_length, axis.step);
    const int64_t first = std::min(start / axis.step, end - 1);
    return Range{first, std::clamp(divide_up(start + length, axis.step), first + 1, end)};
  };
  const Range columns = stored(left, width, picture.x());
  const Range rows = stored(top, height, picture.y());
  return PictureView(picture, look.backdrop)
      .part({columns.begin, rows.begin, columns.end - columns.begin, rows.end - rows.begin});
}

/// Whether the view is a small copy of the file's first view. Cameras add such previews, which
/// would cost a run each, and on which models err more often.
bool Views::copies_original(const Look& look, const Picture& glimpse) {
  if (!original_) original_ = {glimpse.copy(), look.area};
  return look.region == Region::whole && look.area.pixels() <= original_->area.pixels() / 2 &&
         is_small_copy(glimpse, ratio_of(look.area), original_->glimpse, ratio_of(original_->area));
}

void Views::plan_closer_looks(const Look& look, const Picture& glimpse) {
  if (look.region == Region::panel) return;
  const std::vector<Area> panels =
      look.region == Region::whole ? plan_panels(look) : std::vector<Area>{};
  // A region has filled the model's input already, so only much more detail is worth another run.
  const bool is_subject = look.region == Region::subject;
  const bool is_sharp =
      look.area.width <= 2 * glimpse.width() && look.area.height <= 2 * glimpse.height();
  const std::vector<Area> parts =
      is_subject && is_sharp ? std::vector<Area>{} : parts_along(look.area, least_glimpse);
  for (const Area part : parts) looks_.push_back({look.backdrop, Region::part, part});
  if (!parts.empty()) return;
  for (const Area subject : subjects_in(look.area, glimpse)) {
    if (look.region != Region::whole && subject.pixels() > look.area.pixels() / 4) continue;
    if (std::ranges::any_of(panels, std::bind_front(is_much_the_same, subject))) continue;
    looks_.push_back({look.backdrop, Region::subject, subject});
  }
}

/// Returns the panels that the model will see.
std::vector<Area> Views::plan_panels(const Look& whole) {
  std::vector<Area> shown;
  for (const auto& [area, is_only_for_hashes] : panels_in(pixels_of(whole))) {
    if (!is_only_for_hashes) shown.push_back(area);
    if (!is_only_for_hashes || settings_.hashes)
      looks_.push_back({whole.backdrop, Region::panel, area, is_only_for_hashes});
  }
  return shown;
}

void Views::plan_turns(const View& view, const PictureView& pixels) {
  constexpr std::array orientations{6, 3, 8};  // EXIF's codes for one, two and three quarter turns.
  const double most = 2.0 * std::max(glimpse_size_.width, glimpse_size_.height);
  const double scale =
      std::min(most / static_cast<double>(std::max(pixels.width(), pixels.height())), 1.0);
  const auto scaling = [&](int64_t stored) {
    const int64_t length = std::max<int64_t>(std::llround(scale * static_cast<double>(stored)), 1);
    return Scaling{length, {0, length}};
  };
  const Picture small = resize(pixels, scaling(pixels.width()), scaling(pixels.height()),
                               Preprocessing::Filter::bicubic);
  for (int turns = 1; const int orientation : orientations) {
    turned_.push_back({view.frame, view.seconds,
                       fmt::format("{}, turned by {} degrees", view.name, 90 * turns), view.area,
                       preparer_.compact(turn_upright(small.copy(), orientation)), turns});
    ++turns;
  }
}

std::string Views::name_of(const Look& look) const {
  // Each is in the order of its enumerators.
  constexpr std::array regions{"whole", "part", "subject", "panel"};
  constexpr std::array backdrops{", over white", ", over black", ", without alpha"};
  const std::string_view reading = to_string(frame_->reading);
  return fmt::format("{}{}{}{}", regions.at(static_cast<std::size_t>(look.region)),
                     is_transparent_ ? backdrops.at(static_cast<std::size_t>(look.backdrop)) : "",
                     reading.empty() ? "" : ", ", reading);
}

}  // namespace infer
