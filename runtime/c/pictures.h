// Converts pictures and results between C and C++. Each result points into its argument.
#pragma once

#include "c/boundary.h"
#include "infer/predictor.h"

namespace infer::c {

inline Pixels from_c(const infer_pixels* picture) {
  const auto& [data, width, height, stride, order] = *given(picture, "picture");
  return {data, width, height, stride, enumerator(order, Pixels::Order::gray, "order")};
}

inline infer_prediction to_c(const Prediction& p) { return {p.index, p.score, p.label.c_str()}; }

inline infer_detection to_c(const Detection& d) {
  return {d.index, d.score, d.label.c_str(), {d.box[0], d.box[1], d.box[2], d.box[3]}};
}

inline infer_image to_c(const Image& image) {
  return {image.pixels.data(), image.width, image.height, image.channels(),
          image.kind == Image::Kind::classes ? 1 : 0};
}

template <typename T>
auto to_c(const std::vector<T>& items) {
  std::vector<decltype(to_c(items[0]))> views;
  views.reserve(items.size());
  for (const T& item : items) views.push_back(to_c(item));
  return views;
}

}  // namespace infer::c
