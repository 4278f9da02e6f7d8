#include "pictures/vision/heads/images.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace infer {
namespace {

/// Along one axis, the two positions of the output between which a pixel of the image lies.
struct Between {
  int64_t first;
  int64_t second;
  float share;  ///< The weight of `second`.

  Between(const Projection::Axis& axis, int64_t place, int64_t length) {
    const double position = std::clamp(axis.to_input(static_cast<double>(place) + 0.5) - 0.5, 0.0,
                                       static_cast<double>(length - 1));
    first = static_cast<int64_t>(position);
    second = std::min(first + 1, length - 1);
    share = static_cast<float>(position - static_cast<double>(first));
  }
  [[nodiscard]] int64_t nearest() const { return share < 0.5F ? first : second; }
};

class Values {
 public:
  Values(std::vector<float> values, Raster raster) : all(std::move(values)), raster_(raster) {}

  [[nodiscard]] float at(int64_t channel, int64_t x, int64_t y) const {
    const int64_t place = y * raster_.width + x;
    return all[raster_.channels_last ? place * raster_.channels + channel
                                     : channel * raster_.width * raster_.height + place];
  }

  [[nodiscard]] float at(int64_t channel, const Between& x, const Between& y) const {
    const auto across = [&](int64_t row) {
      return (1 - x.share) * at(channel, x.first, row) + x.share * at(channel, x.second, row);
    };
    return (1 - y.share) * across(y.first) + y.share * across(y.second);
  }

  template <typename Place>
  [[nodiscard]] std::uint8_t best_at(const Place& x, const Place& y) const {
    int64_t best = 0;
    float highest = at(0, x, y);
    for (int64_t c = 1; c < raster_.channels; ++c) {
      if (const float value = at(c, x, y); value > highest)
        std::tie(best, highest) = std::pair(c, value);
    }
    return static_cast<std::uint8_t>(best);
  }

  /// The best class after interpolation. If the four neighbours have the same best class, as most
  /// do, so has any blend of them.
  std::uint8_t best_between(const Between& x, const Between& y) {
    for (auto place = std::ssize(best_); place < raster_.width * raster_.height; ++place) {
      best_.push_back(best_at(place % raster_.width, place / raster_.width));
    }
    const auto best = [&](int64_t column, int64_t row) {
      return best_[row * raster_.width + column];
    };
    const std::uint8_t first = best(x.first, y.first);
    const bool agree = first == best(x.second, y.first) && first == best(x.first, y.second) &&
                       first == best(x.second, y.second);
    return agree ? first : best_at(x, y);
  }

  std::vector<float> all;

 private:
  Raster raster_;
  std::vector<std::uint8_t> best_;
};

std::uint8_t to_level(double level) {
  return static_cast<std::uint8_t>(level > 0 ? std::lrint(std::min(level, 255.0)) : 0);
}

}  // namespace

std::optional<Raster> Raster::of(const Shape& shape, bool channels_last) {
  if (shape.size() == 3) return Raster{1, shape[1], shape[2], channels_last};
  if (shape.size() != 4) return std::nullopt;
  return channels_last ? Raster{shape[3], shape[1], shape[2], true}
                       : Raster{shape[1], shape[2], shape[3], false};
}

std::optional<ImageHead> ImageHead::find(const Output& output, const PictureInput& input,
                                         Preprocessing::Size size, int64_t labels,
                                         const ClassifierOptions& options) {
  for (const bool channels_last : {input.channels_last, !input.channels_last}) {
    const std::optional<Raster> raster = Raster::of(output.shape(), channels_last);
    if (!raster || output.count() == 0 || output.is_list() || raster->channels > 256) continue;
    const double ratio = static_cast<double>(raster->width * size.height) /
                         static_cast<double>(raster->height * size.width);
    if (std::abs(ratio - 1) > 0.2) continue;

    const bool is_bytes =
        output.type().element == DataType::uint8 && output.last_step() != "ArgMax";
    const bool has_scores =
        options.scores ? options.scores == Scores::final : output.range() != Output::Range::any;
    const bool could_be_picture =
        (raster->channels == 1 || raster->channels == 3) && (output.is_real() || is_bytes);
    const bool seems_picture = raster->channels >= input.channels && labels != raster->channels &&
                               output.last_step() != "Softmax" &&
                               (raster->channels == 3 || !has_scores || raster->width > size.width);
    if (options.task ? options.task == ModelTask::picture : could_be_picture && seems_picture) {
      return could_be_picture ? std::optional(ImageHead(output, Kind::picture, *raster))
                              : std::nullopt;
    }
    // Logits that are never negative would make a mask with no background.
    const bool is_depth =
        lower_case(output.name()).find("depth") != std::string::npos || output.is_never_negative();
    const Kind kind = raster->channels > 1          ? Kind::best_class
                      : !output.is_real()           ? Kind::indices
                      : has_scores                  ? Kind::shares
                      : is_depth && !options.scores ? Kind::depth
                                                    : Kind::logits;
    return ImageHead(output, kind, *raster);
  }
  return std::nullopt;
}

void ImageHead::take_values_of(const Preprocessing& recipe) {
  if (kind_ != Kind::picture) return;
  is_bgr_ = recipe.channels == Preprocessing::Channels::bgr;
  for (std::size_t c = 0; c < 3 && output_.range() == Output::Range::any; ++c) {
    const bool is_tanh = output_.last_step() == "Tanh";
    gains_[c] = is_tanh ? 127.5 : !output_.is_real() ? 1 : (*recipe.deviation)[c] / *recipe.scale;
    offsets_[c] = is_tanh ? 127.5 : !output_.is_real() ? 0 : (*recipe.mean)[c] / *recipe.scale;
  }
}

std::string ImageHead::summary() const {
  constexpr std::array texts{"a picture",
                             "a mask, from 0 to 1",
                             "a mask, after a sigmoid",
                             "depth, stretched from black to white",
                             "a mask of the best classes",
                             "a mask of classes"};
  return texts.at(static_cast<std::size_t>(kind_));
}

Image ImageHead::blank(int64_t width, int64_t height) const {
  Image image{static_cast<int>(width), static_cast<int>(height),
              kind_ >= Kind::best_class ? Image::Kind::classes
              : channels_ == 3          ? Image::Kind::rgb
                                        : Image::Kind::gray};
  image.pixels.resize(width * height * image.channels());
  return image;
}

void ImageHead::paint(std::span<const Tensor> outputs, int64_t batch, const Projection& projection,
                      Area area, Image& image) const {
  const Raster sizes = raster(output_.among(outputs).shape());
  Values values(output_.values(outputs, 0, batch), sizes);
  const auto [lowest, highest] = kind_ == Kind::depth || kind_ == Kind::indices
                                     ? std::ranges::minmax(values.all)
                                     : std::ranges::minmax({0.0F});
  if (kind_ == Kind::indices && (lowest < 0 || highest > 255)) {
    fail(ErrorCode::bad_output, "a mask cannot hold the classes from {} to {}", lowest, highest);
  }
  const auto level = [&, low = lowest, high = highest](int channel, const Between& x,
                                                       const Between& y) {
    switch (kind_) {
      case Kind::best_class: return values.best_between(x, y);
      case Kind::indices: return to_level(values.at(0, x.nearest(), y.nearest()));
      case Kind::logits: return to_level(255 / (1 + std::exp(-values.at(0, x, y))));
      case Kind::depth: return to_level(255 * (values.at(0, x, y) - low) / (high - low));
      case Kind::shares: return to_level(255 * values.at(0, x, y));
      case Kind::picture: break;
    }
    const int own = is_bgr_ && channels_ == 3 ? 2 - channel : channel;
    return to_level(values.at(own, x.nearest(), y.nearest()) * gains_[own] + offsets_[own]);
  };
  std::vector<Between> columns;
  for (int64_t x = area.left; x < area.left + area.width; ++x)
    columns.emplace_back(projection.x, x, sizes.width);
  for (int64_t y = area.top; y < area.top + area.height; ++y) {
    const Between row(projection.y, y, sizes.height);
    std::uint8_t* next = &image.pixels[(y * image.width + area.left) * image.channels()];
    for (const Between& column : columns) {
      for (int c = 0; c < image.channels(); ++c) *next++ = level(c, column, row);
    }
  }
}

}  // namespace infer
