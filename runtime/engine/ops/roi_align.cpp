#include "engine/ops/roi_align.h"

#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer {

void RegionPooling::check_images(const int64_t* images) const {
  for (const int64_t image : std::span(images, regions)) {
    if (image < 0 || image >= batch) {
      fail(ErrorCode::bad_input, "a box of RoiAlign is in image {}, but the batch has {}", image,
           batch);
    }
  }
}

namespace ops {
namespace {

RegionPooling region_pooling_of(const Call& call, const FeatureMap& input) {
  constexpr int64_t most_samples = 1024;
  const Node& node = call.node;
  const Shape& boxes = call.float_shape(1);
  require(input.dimensions == 2, "the input {} must have four axes", shape_text(call.shape()));
  require(boxes.size() == 2 && boxes[1] == 4, "the boxes {} must be rows of four numbers",
          shape_text(boxes));
  require(call.type(2).element == DataType::int64 && call.shape(2) == Shape{boxes[0]},
          "the batch indices must be int64[{}], not {}", boxes[0], call.type(2).text());

  const auto mode = node.attribute<std::string>("mode", "avg");
  const auto coordinates =
      node.attribute<std::string>("coordinate_transformation_mode", "half_pixel");
  if (mode != "avg" && mode != "max") refuse("the mode '{}'", mode);
  if (coordinates != "half_pixel" && coordinates != "output_half_pixel") {
    refuse("the coordinates '{}'", coordinates);
  }
  const RegionPooling work{.batch = input.batch,
                           .regions = boxes[0],
                           .channels = input.channels,
                           .y = {input.extent[1], node.attribute<int64_t>("output_height", 1)},
                           .x = {input.extent[2], node.attribute<int64_t>("output_width", 1)},
                           .samples = node.attribute<int64_t>("sampling_ratio", 0),
                           .scale = node.attribute("spatial_scale", 1.0F),
                           .half_pixel = coordinates == "half_pixel",
                           .takes_maximum = mode == "max"};
  require(work.y.bins > 0 && work.x.bins > 0, "the output cannot be {} by {}", work.y.bins,
          work.x.bins);
  require(work.samples >= 0, "sampling_ratio cannot be {}", work.samples);
  if (work.samples > most_samples) refuse("a sampling_ratio over {}", most_samples);
  return work;
}

}  // namespace

Binding roi_align(const Call& call) {
  const FeatureMap input = FeatureMap::input_of(call);
  const RegionPooling work = region_pooling_of(call, input);
  FeatureMap output = input.output(call, input.channels, {1, work.y.bins, work.x.bins});
  output.batch = work.regions;

  const auto evaluate = [=](const Operands& data) {
    work.check_images(data.in<int64_t>(2));
    output.for_each([&](int64_t region, int64_t channel, const Point& bin) {
      const int64_t image = data.in<int64_t>(2)[region];
      const RegionAxis down = RegionAxis::down(work, data.in(1) + 4 * region);
      const RegionAxis across = RegionAxis::across(work, data.in(1) + 4 * region);
      double result = work.takes_maximum ? -HUGE_VAL : 0;
      bool has_all_columns = false;
      const bool has_all_rows = down.for_each_tap(bin[1], [&](int64_t y, double row_weight) {
        has_all_columns = across.for_each_tap(bin[2], [&](int64_t x, double weight) {
          const double term =
              row_weight * weight * data.in()[input.offset(image, channel, {0, y, x})];
          result = work.takes_maximum ? larger(result, term) : result + term;
        });
      });
      if (work.takes_maximum && !(has_all_rows && has_all_columns)) result = larger(result, 0.0);
      data.out()[output.offset(region, channel, bin)] = static_cast<float>(result);
    });
  };
  return {{output.type()}, input.suits_kernels() ? Work(work) : Plain{}, evaluate};
}

}  // namespace ops
}  // namespace infer
