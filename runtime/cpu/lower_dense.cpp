// Convolutions that are computed directly, and products with constant weights.
#include <utility>

#include "cpu/fetching.h"
#include "cpu/tuned.h"

namespace infer::cpu {
namespace {

/// A dense convolution cut into blocks of pixels and slices of panels, which count through all
/// groups.
class Partition {
 public:
  struct Part {
    Range pixels;
    Range panels;
  };

  Partition(int64_t pixels, const FilterFormat& format, const Lowering& lowering)
      : pixels_(pixels),
        tile_pixels_(lowering.kernels.tuned.tile_pixels),
        tiles_(divide_up(pixels, tile_pixels_)),
        panels_(format.groups * format.panels()),
        by_slice_(format.taps * format.outputs > pixels) {
    // A block's inputs are read once for each panel, so they should stay in L2 beside two panels.
    // With few tiles, though, a panel would take longer to arrive from memory than to use.
    constexpr int64_t block_input_bytes = 128 << 10;
    const int64_t tile_bytes = tile_pixels_ * format.groups * format.inputs * float_bytes;
    blocks_ =
        divide_up(tiles_, std::clamp<int64_t>(block_input_bytes / tile_bytes, 16, max_block_tiles));

    const int64_t cost =
        pixels * format.groups * format.group_size() / lowering.kernels.tuned.lanes;
    const int64_t wanted = lowering.parts(tiles_ * panels_, cost);
    if (by_slice_) slices_ = std::min(panels_, wanted);
    blocks_ = std::min(tiles_, round_up(blocks_, divide_up(wanted, slices_)));
  }

  [[nodiscard]] int64_t count() const { return blocks_ * slices_; }
  [[nodiscard]] int64_t most_pixels() const { return divide_up(tiles_, blocks_) * tile_pixels_; }

  [[nodiscard]] Part operator[](int64_t index) const {
    const int64_t block = (by_slice_ ? index : index / slices_) % blocks_;
    const int64_t slice = (by_slice_ ? index / blocks_ : index) % slices_;
    const Range tiles = share(tiles_, blocks_, block);
    return {{tiles.begin * tile_pixels_, std::min(pixels_, tiles.end * tile_pixels_)},
            share(panels_, slices_, slice)};
  }

 private:
  int64_t pixels_;
  int64_t tile_pixels_;
  int64_t tiles_;
  int64_t panels_;
  /// Neighbouring parts go to one thread. They should share the larger of weights and input.
  bool by_slice_;
  int64_t blocks_ = 1;
  int64_t slices_ = 1;
};

/// Whether each output reads its own input and no other.
bool is_identity(const Axis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.output == axis.input;
}

int64_t output_pixels(const Convolution& work) {
  return work.batch * work.y.output * work.x.output;
}

/// What to fetch during part `index`: the `maps` of the next. Their input is null unless each
/// output pixel reads its own input pixel.
Upcoming next_part(const Convolution& work, const Partition& parts, int64_t index,
                   const ConvolutionData& maps, const TunedKernels& kernels) {
  if (index + 1 == parts.count()) return {};
  const Partition::Part part = parts[index];
  const auto [pixels, panels] = parts[index + 1];
  const int64_t group_panels = divide_up(work.group_outputs, kernels.tile_channels);
  const auto first_channel = [&](int64_t panel) {
    return panel / group_panels * work.group_outputs + panel % group_panels * kernels.tile_channels;
  };
  const Range channels{first_channel(panels.begin), first_channel(panels.end)};
  return spread({region(maps.input, work.input_pitch, pixels, {0, work.group_inputs}),
                 region(maps.residual, work.residual_pitch, pixels, channels),
                 region(maps.output, work.output_pitch, pixels, channels)},
                divide_up(part.pixels.end - part.pixels.begin, kernels.tile_pixels) *
                    (part.panels.end - part.panels.begin));
}

/// Element-wise work on the input of a pointwise convolution. It is done a block at a time, in
/// cache, and saves writing a whole map.
struct Prelude {
  /// Writes these pixels of the convolution's input to `block`.
  std::function<void(const Frame& frame, Range pixels, float* block)> run{};
  std::size_t map = 0;  ///< Which of the step's inputs it reads them from.
};

class PointwiseRun {
 public:
  /// With a prelude, the input pitch of `work` is that of the prelude's map.
  PointwiseRun(const Convolution& work, SharedFilter filter, Prelude prelude,
               const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        work_(work),
        filter_(std::move(filter)),
        prelude_(std::move(prelude)),
        parts_(output_pixels(work), filter_->format(), lowering),
        threads_(lowering.threads),
        fetches_(outgrows_cache(work)) {}

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} + parts_.most_pixels() * work_.group_inputs * float_bytes;
  }

  void operator()(const Frame& frame) const {
    const ConvolutionData maps{
        .input = frame.in(prelude_.map),
        .residual = frame.in(chained_input(prelude_.run ? 1 : 0, residual_input)),
        .output = frame.out()};
    if (prelude_.run) frame.forget(threads_);
    frame.team.for_each(parts_.count(), [&](int64_t index, int worker) {
      const auto [pixels, panels] = parts_[index];
      const int64_t first = panels.begin * kernels_.tile_channels;
      Upcoming upcoming = fetches_ ? next_part(work_, parts_, index, maps, kernels_) : Upcoming{};
      kernels_.product(
          {.pixels = pixels.end - pixels.begin,
           .channels = std::min(panels.end * kernels_.tile_channels, work_.group_outputs) - first,
           .input = input(frame, pixels, worker),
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
  [[nodiscard]] Strided<const float> input(const Frame& frame, Range pixels, int worker) const {
    if (!prelude_.run) return {frame.in() + pixels.begin * work_.input_pitch, work_.input_pitch};
    Memo& memo = *frame.scratch<Memo>(worker);
    if (std::exchange(memo.last, pixels.begin) != pixels.begin) {
      prelude_.run(frame, pixels, memo.floats());
    }
    return {memo.floats(), work_.group_inputs};
  }

  const TunedKernels& kernels_;
  Convolution work_;
  SharedFilter filter_;
  Prelude prelude_;
  Partition parts_;
  int threads_;
  bool fetches_;
};

Step pointwise_step(const Convolution& work, const SharedFilter& filter, const Lowering& lowering) {
  return {"dense", PointwiseRun(work, filter, {}, lowering)};
}

/// The second task of `chain`, if that is a pointwise convolution that can be packed.
const Convolution* pointwise_second(Chain chain) {
  const Convolution* work = chain.size() > 1 ? packable_convolution(chain[1]) : nullptr;
  return work != nullptr && is_pointwise(*work) ? work : nullptr;
}

Step prelude_step(std::string kernel, const Convolution& work, Chain chain, Prelude prelude,
                  const Lowering& lowering) {
  const SharedFilter filter = pack(chain[1], filter_format(work, lowering.kernels.tuned), lowering);
  const PointwiseRun run(work, filter, std::move(prelude), lowering);
  return {std::move(kernel), run, run.scratch_bytes(), 2};
}

Step window_step(const Convolution& work, const SharedFilter& filter, const Lowering& lowering) {
  const Partition parts(output_pixels(work), filter->format(), lowering);
  const std::vector<float> zeros(std::max(work.x.kernel, work.groups) * work.group_inputs);
  const bool fetches = outgrows_cache(work);
  const auto run = [=, &kernels = lowering.kernels.tuned](const Frame& frame) {
    frame.team.for_each(parts.count(), [&](int64_t index, int worker) {
      const auto [pixels, panels] = parts[index];
      const ConvolutionData maps{.residual = frame.in(residual_input), .output = frame.out()};
      Upcoming upcoming = fetches ? next_part(work, parts, index, maps, kernels) : Upcoming{};
      const ConvolutionData data{.input = frame.in(),
                                 .filter = filter->panel(0),
                                 .residual = maps.residual,
                                 .output = maps.output,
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
  const Convolution* work = pointwise_second(chain);
  const std::optional<std::size_t> gate = work != nullptr ? gate_of(chain[0]) : std::nullopt;
  if (!gate) return std::nullopt;
  const auto scale = [area = work->y.output * work->x.output, channels = work->group_inputs,
                      gate = *gate, &kernels = lowering.kernels.tuned](const Frame& frame,
                                                                       Range pixels, float* block) {
    for (int64_t pixel = pixels.begin; pixel < pixels.end;) {
      const int64_t count = std::min(pixels.end - pixel, area - pixel % area);
      kernels.scale(count, channels, frame.in(1 - gate) + pixel * channels,
                    frame.in(gate) + pixel / area * channels,
                    block + (pixel - pixels.begin) * channels);
      pixel += count;
    }
  };
  return prelude_step("gated", *work, chain, {scale, 1 - *gate}, lowering);
}

// A batch norm and its activation ahead of a 1x1 convolution, as in DenseNet.
std::optional<Step> scaled_step(Chain chain, const Lowering& lowering) {
  const Convolution* second = pointwise_second(chain);
  const Convolution* first = second != nullptr ? packable_convolution(chain[0]) : nullptr;
  if (first == nullptr || !is_depthwise(*first) || !is_identity(first->y) ||
      !is_identity(first->x) || chain[0].has(residual_input)) {
    return std::nullopt;
  }
  const TunedKernels& kernels = lowering.kernels.tuned;
  const auto scale = [whole = *first, &kernels,
                      filter = pack(chain[0], filter_format(*first, kernels), lowering)](
                         const Frame& frame, Range pixels, float* block) {
    Convolution row = whole;
    row.y = {};
    row.x = {.input = pixels.end - pixels.begin, .output = pixels.end - pixels.begin};
    kernels.depthwise(row,
                      {.input = frame.in() + pixels.begin * row.input_pitch,
                       .filter = filter->panel(0),
                       .output = block},
                      {0, 1});
  };
  Convolution work = *second;
  work.input_pitch = first->input_pitch;
  return prelude_step("scaled", work, chain, {scale}, lowering);
}

}  // namespace infer::cpu
