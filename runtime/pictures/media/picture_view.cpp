#include "pictures/media/picture_view.h"

#include <algorithm>

#include "base/error.h"
#include "pictures/media/decoder.h"

namespace infer {
namespace {

int64_t bytes_a_pixel(Pixels::Order order) {
  switch (order) {
    case Pixels::Order::gray: return 1;
    case Pixels::Order::rgb:
    case Pixels::Order::bgr: return 3;
    case Pixels::Order::rgba:
    case Pixels::Order::bgra: return 4;
  }
  fail(ErrorCode::bad_argument, "{} is not an order of channels", static_cast<int>(order));
}

}  // namespace

PictureView::PictureView(const Picture& picture, Backdrop backdrop)
    : first_(picture.pixel(0, 0)),
      alpha_(backdrop != Backdrop::none ? picture.alpha(0, 0) : nullptr),
      under_(backdrop == Backdrop::white ? 255 : 0),
      width_(picture.width()),
      height_(picture.height()),
      stride_(picture.width() * Picture::channels),
      x_(picture.x()),
      y_(picture.y()) {}

PictureView::PictureView(const Pixels& pixels, const PictureLimits& limits)
    : first_(pixels.data),
      width_(pixels.width),
      height_(pixels.height),
      stride_(pixels.stride != 0 ? pixels.stride : width_ * bytes_a_pixel(pixels.order)),
      x_{width_},
      y_{height_},
      order_(pixels.order),
      row_without_slack_(stride_ < 0 ? 0 : height_ - 1) {
  check_limits({width_, height_, first_ != nullptr ? 1 : 0}, limits);
  if (const int64_t row = width_ * bytes_a_pixel(order_); - row < stride_ && stride_ < row) {
    fail(ErrorCode::bad_argument, "the stride is {} bytes, but a row of {} pixels takes {}",
         stride_, width_, row);
  }
}

PictureView PictureView::part(Area area) const {
  PictureView view = *this;
  view.first_ += area.top * stride_ + area.left * Picture::channels;
  if (alpha_ != nullptr) view.alpha_ += area.top * (stride_ / Picture::channels) + area.left;
  view.width_ = area.width;
  view.height_ = area.height;
  if (area.width < width_) view.x_ = {area.width * x_.step, x_.step};
  if (area.height < height_) view.y_ = {area.height * y_.step, y_.step};
  return view;
}

Picture PictureView::copy() const {
  Picture picture(x_, y_);
  Scratch scratch;
  for (int64_t y = 0; y < height_; ++y) {
    std::copy_n(row(y, scratch), width_ * Picture::channels, picture.pixel(0, y));
  }
  return picture;
}

}  // namespace infer
