// Convolutions in which an output reads one pixel, and products with constant weights.
#include <utility>

#include "engine/cpu/general.h"
#include "engine/cpu/partition.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

/// Element-wise work on the input of a pointwise convolution. It is done a block at a time, in
/// cache, and saves writing a whole map.
struct Prelude {
  /// Writes these pixels of the convolution's input to `block`.
  std::function<void(const Frame& frame, Range pixels, float* block)> run{};
  std::size_t map = 0;  ///< The step's input from which `run` reads the pixels.
  int64_t pitch = 0;    ///< Of that map.
};

class PointwiseRun {
 public:
  /// The step's input number `residual` is added, if it has one.
  PointwiseRun(const Layer& layer, Prelude prelude, std::size_t residual, const Lowering& lowering)
      : layer_(layer),
        prelude_(std::move(prelude)),
        residual_(residual),
        parts_(layer, lowering),
        threads_(lowering.threads),
        skips_(!is_identity(layer.work().y) || !is_identity(layer.work().x)),
        fetches_(outgrows_cache(layer)) {}

  [[nodiscard]] int64_t scratch_bytes() const {
    if (!uses_scratch()) return 0;
    return int64_t{sizeof(Memo)} + prelude_bytes() +
           (stages() ? parts_.most_pixels() * layer_.staged_bytes() : 0);
  }

  void operator()(const Frame& frame) const {
    const Source map =
        prelude_.run ? source(frame.in(prelude_.map), prelude_.pitch) : layer_.input(frame.in());
    const Epilogue epilogue =
        layer_.epilogue(frame.out(), layer_.work().output_pitch, frame.in(residual_));
    if (uses_scratch()) frame.forget(threads_);
    frame.team.for_each(parts_.count(), [&](int64_t index, int worker) {
      const auto [pixels, panels] = parts_[index];
      Upcoming upcoming =
          fetches_ ? parts_.after(index, skips_ ? Source{} : map, epilogue) : Upcoming{};
      layer_.multiply(uses_scratch() ? prepare(frame, pixels, worker) : map.from(pixels.begin),
                      pixels.end - pixels.begin, panels,
                      epilogue.from(pixels.begin, panels.begin * layer_.method().panel_width),
                      fetches_ ? &upcoming : nullptr);
    });
  }

 private:
  [[nodiscard]] bool stages() const { return skips_ || layer_.needs_staging(); }
  [[nodiscard]] bool uses_scratch() const { return prelude_.run || stages(); }
  [[nodiscard]] int64_t prelude_bytes() const {
    const int64_t floats = prelude_.run ? parts_.most_pixels() * layer_.work().group_inputs : 0;
    return round_up(floats * float_bytes, Buffer::alignment);
  }

  /// Makes the input of a block in the worker's scratch memory, unless the worker's previous part
  /// left the same block there.
  [[nodiscard]] Source prepare(const Frame& frame, Range pixels, int worker) const {
    Memo& memo = *frame.scratch<Memo>(worker);
    const bool is_new = std::exchange(memo.last, pixels.begin) != pixels.begin;
    if (is_new && prelude_.run) prelude_.run(frame, pixels, memo.floats());
    const Source block = source(memo.floats(), layer_.work().group_inputs);
    if (!stages()) return block;
    std::byte* staged = memo.bytes() + prelude_bytes();
    if (is_new && prelude_.run) layer_.stage(block, pixels.end - pixels.begin, staged);
    if (is_new && !prelude_.run) gather(layer_.input(frame.in()), pixels, staged);
    return {staged, layer_.staged_bytes(), layer_.method().element()};
  }

  /// Stages the input pixel of each of these outputs.
  void gather(Source map, Range pixels, std::byte* to) const {
    const Axis& y = layer_.work().y;
    const Axis& x = layer_.work().x;
    for_each_row(pixels, skips_ ? x.output : pixels.end, [&](int64_t row, Range columns) {
      const int64_t top = row / y.output * y.input + row % y.output * y.stride;
      Source from = map.from(top * x.input + columns.begin * x.stride);
      from.stride *= x.stride;
      layer_.stage(from, columns.end - columns.begin, to);
      to += (columns.end - columns.begin) * layer_.staged_bytes();
    });
  }

  Layer layer_;
  Prelude prelude_;
  std::size_t residual_;
  Partition parts_;
  int threads_;
  bool skips_;  ///< Whether it has a stride.
  bool fetches_;
};

/// A step of `tasks` tasks in all, of which `task` is the layer.
Step step_for(std::string kernel, const Task& task, Prelude prelude, std::size_t residual,
              std::size_t tasks, const Lowering& lowering) {
  if (layer_work(task).value().dynamic_rows > 0)
    return dynamic_step(task, residual, tasks, lowering);
  const Layer layer(task, direct_method(task, lowering), lowering);
  const PointwiseRun run(layer, std::move(prelude), residual, lowering);
  return layer.step(std::move(kernel), run, run.scratch_bytes(), tasks);
}

Step prelude_step(std::string kernel, Chain chain, Prelude prelude, const Lowering& lowering) {
  return step_for(std::move(kernel), chain[1], std::move(prelude), chained_input(1, residual_input),
                  2, lowering);
}

/// Whether each output pixel reads all channels of one input pixel, with or without a stride.
bool reads_one_pixel(const Convolution& work) {
  const auto picks = [](const Axis& axis) {
    return axis.kernel == 1 && axis.pad_before == 0 && axis.pad_after == 0;
  };
  return work.groups == 1 && picks(work.y) && picks(work.x);
}

/// The second task of `chain`, if that is a pointwise convolution of floats that can be packed.
const Convolution* pointwise_second(Chain chain) {
  const Convolution* work = chain.size() > 1 ? packable_convolution(chain[1]) : nullptr;
  return work != nullptr && is_pointwise(*work) && !chain[1].inputs[0].type.quantization ? work
                                                                                         : nullptr;
}

/// For a multiplication of a map by one factor for each image and channel: the input that holds the
/// factors.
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

std::optional<Step> pointwise_step(const Task& task, const Lowering& lowering) {
  const std::optional<Convolution> work = layer_work(task);
  if (!work || !reads_one_pixel(*work)) return std::nullopt;
  return step_for("dense", task, {}, residual_input, 1, lowering);
}

// A fully connected layer and the residual sum after it, as in a transformer.
std::optional<Step> residual_step(Chain chain, const Lowering& lowering) {
  const auto* product = std::get_if<MatrixProduct>(&chain[0].work);
  const auto* sum = chain.size() > 1 ? std::get_if<Arithmetic>(&chain[1].work) : nullptr;
  if (product == nullptr || sum == nullptr || !layer_work(chain[0]) ||
      product->activation.kind != Activation::Kind::none || sum->operation != Operation::add ||
      sum->activation.kind != Activation::Kind::none ||
      chain[1].inputs[1].type != chain[0].outputs[0].type) {
    return std::nullopt;
  }
  return step_for("dense", chain[0], {}, chained_input(1, 1), 2, lowering);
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
  return prelude_step("gated", chain, {scale, 1 - *gate, work->group_inputs}, lowering);
}

// A batch norm and its activation ahead of a 1x1 convolution, as in DenseNet.
std::optional<Step> scaled_step(Chain chain, const Lowering& lowering) {
  const Convolution* second = pointwise_second(chain);
  const Convolution* first = second != nullptr ? packable_convolution(chain[0]) : nullptr;
  if (first == nullptr || !is_depthwise(*first) || !is_identity(first->y) ||
      !is_identity(first->x) || chain[0].has(residual_input) ||
      chain[0].inputs[0].type.quantization) {
    return std::nullopt;
  }
  const auto scale = [layer = Layer(chain[0], direct_method(chain[0], lowering), lowering),
                      &kernels = lowering.kernels.tuned](const Frame& frame, Range pixels,
                                                         float* block) {
    Convolution row = layer.work();
    row.y = {};
    row.x = {.input = pixels.end - pixels.begin, .output = pixels.end - pixels.begin};
    kernels.depthwise(row,
                      {layer.input(frame.in()).from(pixels.begin), layer.filter().panels(),
                       layer.epilogue(block, row.groups)},
                      {0, 1});
  };
  return prelude_step("scaled", chain, {scale, 0, first->input_pitch}, lowering);
}

}  // namespace infer::cpu
