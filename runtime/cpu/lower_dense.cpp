// Convolutions that are computed directly, and products with constant weights.
#include "cpu/fetching.h"
#include "cpu/tuned.h"

namespace infer::cpu {
namespace {

/// A dense convolution cut into blocks of pixels and slices of panels.
class Partition {
 public:
  struct Part {
    int64_t group;
    Range pixels;
    Range panels;
  };

  Partition(int64_t pixels, const FilterFormat& format, const Lowering& lowering)
      : pixels_(pixels),
        tile_pixels_(lowering.kernels.tuned.tile_pixels),
        tiles_(divide_up(pixels, tile_pixels_)),
        panels_(format.panels()),
        groups_(format.groups),
        by_slice_(format.taps * format.outputs > pixels) {
    // A block's inputs are read once for each panel, so they should stay in L2 beside two panels.
    // With few tiles, though, a panel would take longer to arrive from memory than to use.
    constexpr int64_t block_input_bytes = 128 << 10;
    const int64_t tile_bytes = tile_pixels_ * format.inputs * float_bytes;
    blocks_ =
        divide_up(tiles_, std::clamp<int64_t>(block_input_bytes / tile_bytes, 16, max_block_tiles));

    const int64_t cost = pixels * groups_ * format.group_size() / lowering.kernels.tuned.lanes;
    const int64_t wanted = divide_up(lowering.parts(tiles_ * panels_ * groups_, cost), groups_);
    if (by_slice_) slices_ = std::min(panels_, wanted);
    blocks_ = std::min(tiles_, round_up(blocks_, divide_up(wanted, slices_)));
  }

  [[nodiscard]] int64_t count() const { return groups_ * blocks_ * slices_; }
  [[nodiscard]] int64_t most_pixels() const { return divide_up(tiles_, blocks_) * tile_pixels_; }

  [[nodiscard]] Part operator[](int64_t index) const {
    const int64_t block = (by_slice_ ? index : index / slices_) % blocks_;
    const int64_t slice = (by_slice_ ? index / blocks_ : index) % slices_;
    const Range tiles = share(tiles_, blocks_, block);
    return {index / (blocks_ * slices_),
            {tiles.begin * tile_pixels_, std::min(pixels_, tiles.end * tile_pixels_)},
            share(panels_, slices_, slice)};
  }

 private:
  int64_t pixels_;
  int64_t tile_pixels_;
  int64_t tiles_;
  int64_t panels_;
  int64_t groups_;
  /// Neighbouring parts go to one thread. They should share the larger of weights and input.
  bool by_slice_;
  int64_t blocks_ = 1;
  int64_t slices_ = 1;
};

int64_t output_pixels(const Convolution& work) {
  return work.batch * work.y.output * work.x.output;
}

/// What to fetch during part `index`: the `maps` of the next. Their input is null unless each
/// output pixel reads its own input pixel.
Upcoming next_part(const Convolution& work, const Partition& parts, int64_t index,
                   const ConvolutionData& maps, const TunedKernels& kernels) {
  if (index + 1 == parts.count()) return {};
  const Partition::Part part = parts[index];
  const auto [group, pixels, panels] = parts[index + 1];
  const int64_t first = group * work.group_outputs;
  const Range channels{first + panels.begin * kernels.tile_channels,
                       first + std::min(panels.end * kernels.tile_channels, work.group_outputs)};
  return spread({region(maps.input, work.input_pitch, pixels, {0, work.group_inputs}),
                 region(maps.residual, work.residual_pitch, pixels, channels),
                 region(maps.output, work.output_pitch, pixels, channels)},
                divide_up(part.pixels.end - part.pixels.begin, kernels.tile_pixels) *
                    (part.panels.end - part.panels.begin));
}

/// A pointwise convolution. With a `gate`, the input is first multiplied by one factor for each
/// channel and image, a block at a time in cache.
class PointwiseRun {
 public:
  /// Which of the step's inputs is which.
  struct Inputs {
    std::size_t map = 0;
    std::size_t residual = residual_input;
    std::optional<std::size_t> gate{};
  };

  PointwiseRun(const Convolution& work, SharedFilter filter, Inputs inputs,
               const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        work_(work),
        filter_(std::move(filter)),
        inputs_(inputs),
        parts_(output_pixels(work), filter_->format(), lowering),
        fetches_(outgrows_cache(work)) {}

  [[nodiscard]] int64_t scratch_bytes() const {
    return inputs_.gate ? parts_.most_pixels() * work_.group_inputs * float_bytes : 0;
  }

  void operator()(const Frame& frame) const {
    const ConvolutionData maps{.input = frame.in(inputs_.map),
                               .residual = frame.in(inputs_.residual),
                               .output = frame.out()};
    frame.team.for_each(parts_.count(), [&](int64_t index, int worker) {
      const auto [group, pixels, panels] = parts_[index];
      const int64_t first = panels.begin * kernels_.tile_channels;
      const float* input = inputs_.gate ? gated(frame, pixels, frame.scratch<float>(worker))
                                        : maps.input + pixels.begin * work_.input_pitch;
      Upcoming upcoming = fetches_ ? next_part(work_, parts_, index, maps, kernels_) : Upcoming{};
      kernels_.product(
          {.pixels = pixels.end - pixels.begin,
           .channels = std::min(panels.end * kernels_.tile_channels, work_.group_outputs) - first,
           .input = {input, work_.input_pitch},
           .run_length = work_.group_inputs,
           .panels = filter_->panel(panels.begin),
           .residual = {offset_if_any(maps.residual, pixels.begin * work_.residual_pitch + first),
                        work_.residual_pitch},
           .output = {maps.output + pixels.begin * work_.output_pitch + first, work_.output_pitch},
           .activation = work_.activation,
           .upcoming = fetches_ ? &upcoming : nullptr});
    });
  }

 private:
  const float* gated(const Frame& frame, Range pixels, float* scratch) const {
    const int64_t area = work_.y.output * work_.x.output;
    const int64_t channels = work_.group_inputs;
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const int64_t count = std::min(pixels.end - pixel, area - pixel % area);
      kernels_.scale(count, channels, frame.in(inputs_.map) + pixel * channels,
                     frame.in(*inputs_.gate) + pixel / area * channels,
                     scratch + (pixel - pixels.begin) * channels);
      pixel += count;
    }
    return scratch;
  }

  const TunedKernels& kernels_;
  Convolution work_;
  SharedFilter filter_;
  Inputs inputs_;
  Partition parts_;
  bool fetches_;
};

Step pointwise_step(const Convolution& work, const SharedFilter& filter, const Lowering& lowering) {
  return {"dense", PointwiseRun(work, filter, {}, lowering)};
}

Step window_step(const Convolution& work, const SharedFilter& filter, const Lowering& lowering) {
  const Partition parts(output_pixels(work), filter->format(), lowering);
  const std::vector<float> zeros(work.x.kernel * work.group_inputs);
  const bool fetches = outgrows_cache(work);
  const auto run = [=, &kernels = lowering.kernels.tuned](const Frame& frame) {
    frame.team.for_each(parts.count(), [&](int64_t index, int worker) {
      const auto [group, pixels, panels] = parts[index];
      const ConvolutionData maps{.residual = frame.in(residual_input), .output = frame.out()};
      Upcoming upcoming = fetches ? next_part(work, parts, index, maps, kernels) : Upcoming{};
      const ConvolutionData data{
          .input = frame.in() + group * work.group_inputs,
          .filter = filter->panel(0, group),
          .residual = offset_if_any(maps.residual, group * work.group_outputs),
          .output = maps.output + group * work.group_outputs,
          .zeros = zeros.data(),
          .upcoming = fetches ? &upcoming : nullptr};
      kernels.dense(work, data, pixels, panels, frame.scratch<const float*>(worker));
    });
  };
  return {"dense", run, parts.most_pixels() * filter->format().taps * int64_t{sizeof(float*)}};
}

/// A fully connected layer is a 1x1 convolution with a pixel for each row.
std::optional<Step> connected_step(const MatrixProduct& work, const Task& task,
                                   const Lowering& lowering) {
  const bool one_bias_a_column =
      !task.has(bias_input) || (work.beta == 1 && work.bias.row == 0 &&
                                task.inputs[bias_input].type.count() == work.columns);
  if (work.batch.count() != 1 || work.depth == 0 || work.a.column != 1 || work.alpha != 1 ||
      !one_bias_a_column) {
    return std::nullopt;
  }
  const FilterFormat format{.outputs = work.columns,
                            .inputs = work.depth,
                            .output_stride = work.b.column,
                            .input_stride = work.b.row,
                            .panel_width = lowering.kernels.tuned.tile_channels};
  return pointwise_step({.y = {},
                         .x = {.input = work.rows, .output = work.rows},
                         .group_inputs = work.depth,
                         .group_outputs = work.columns,
                         .input_pitch = work.a.row,
                         .output_pitch = work.columns,
                         .activation = work.activation},
                        pack(task, format, lowering), lowering);
}

/// Which input of a product of two has one factor for each channel and image of the other.
std::optional<std::size_t> gate_of(const Task& task) {
  const auto* work = std::get_if<Arithmetic>(&task.work);
  if (work == nullptr || work->operation != Operation::multiply ||
      work->activation.kind != Activation::Kind::none) {
    return std::nullopt;
  }
  const Shape& map = task.outputs[0].type.shape;
  Shape gate(map.size(), 1);
  gate.front() = map.front();
  gate.back() = map.back();
  for (const std::size_t side : {0, 1}) {
    if (task.inputs[side].type.shape == gate && task.inputs[1 - side].type.shape == map)
      return side;
  }
  return std::nullopt;
}

}  // namespace

std::optional<Step> dense_step(const Task& task, const Lowering& lowering) {
  if (const Convolution* work = packable_convolution(task)) {
    const SharedFilter filter = pack(task, filter_format(*work, lowering.kernels.tuned), lowering);
    return (is_pointwise(*work) ? pointwise_step : window_step)(*work, filter, lowering);
  }
  const auto* work = std::get_if<MatrixProduct>(&task.work);
  return work != nullptr && can_pack(task) ? connected_step(*work, task, lowering) : std::nullopt;
}

// The end of a squeeze-and-excitation, and the 1x1 convolution after it.
std::optional<Step> gated_step(Chain chain, const Lowering& lowering) {
  const Convolution* convolution = chain.size() > 1 ? packable_convolution(chain[1]) : nullptr;
  if (convolution == nullptr || !is_pointwise(*convolution)) return std::nullopt;
  const std::optional<std::size_t> gate = gate_of(chain[0]);
  if (!gate) return std::nullopt;

  const PointwiseRun run(
      *convolution, pack(chain[1], filter_format(*convolution, lowering.kernels.tuned), lowering),
      {.map = 1 - *gate, .residual = chained_input(1, residual_input), .gate = gate}, lowering);
  return Step{"gated", run, run.scratch_bytes(), 2};
}

}  // namespace infer::cpu
