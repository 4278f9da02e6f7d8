// Convolutions by Winograd's method: whether it pays, in which forms, and the step.
#include <utility>

#include "cpu/fetching.h"
#include "cpu/tuned.h"

namespace infer::cpu {
namespace {

int64_t tiles_in_image(const Convolution& work, Tiling tiling) {
  return divide_up(work.y.output, winograd_forms[tiling.y].outputs) *
         divide_up(work.x.output, winograd_forms[tiling.x].outputs);
}

bool fits(const Axis& axis, const WinogradForm& form) {
  return axis.kernel == form.taps && axis.stride == 1 && axis.dilation == 1 &&
         std::max(axis.pad_before, axis.pad_after) < axis.kernel;
}

/// The cycles that one core takes for one image, roughly. Larger tiles save multiplications, but
/// their weights are larger too, and a run brings each in from memory.
double cycles(const Convolution& work, const FilterFormat& format, const TunedKernels& kernels) {
  constexpr double multiply_adds_a_cycle = 2;
  constexpr double weight_bytes_a_cycle = 4;
  constexpr double cycles_a_transformed_vector = 3.5;
  constexpr int64_t pixels_that_hide_latency = 4;
  const auto real = [](int64_t count) { return static_cast<double>(count); };

  const double lanes = real(kernels.lanes);
  const double tiles =
      real(std::max(tiles_in_image(work, format.tiling), pixels_that_hide_latency));
  const double products = tiles * real(format.group_size()) / lanes / multiply_adds_a_cycle;
  const double traffic = real(format.group_size() * float_bytes) / weight_bytes_a_cycle;
  const double vectors = tiles * real(format.points() * (format.inputs + format.outputs)) / lanes;
  // Prefetching hides most of the shorter of the two behind the longer.
  return std::max(products, traffic) + std::min(products, traffic) / 4 +
         (format.points() > 1 ? vectors * cycles_a_transformed_vector : 0);
}

/// The cheapest format, which may be the direct one. Neither the batch nor the threads have a say,
/// so an image always gets the same answer, from the same packed weights.
FilterFormat cheapest_format(const Convolution& work, const TunedKernels& kernels) {
  constexpr int64_t least_channels = 16;
  FilterFormat best = filter_format(work, kernels);
  const auto suits = [&](int64_t channels) {
    return channels >= least_channels && channels % kernels.lanes == 0;
  };
  if (work.groups != 1 || !suits(work.group_inputs) || !suits(work.group_outputs)) return best;

  FilterFormat candidate = best;
  for (int y = 0; y < winograd_form_count; ++y) {
    for (int x = 0; x < winograd_form_count; ++x) {
      candidate.tiling = {y, x};
      if (fits(work.y, winograd_forms[y]) && fits(work.x, winograd_forms[x]) &&
          winograd_forms[y].error * winograd_forms[x].error <= max_winograd_error &&
          candidate.points() <= max_tile_points &&
          cycles(work, candidate, kernels) < cycles(work, best, kernels)) {
        best = candidate;
      }
    }
  }
  return best;
}

/// A part is a block of tiles and a slice of the outputs. A worker transforms a block's inputs
/// once, and keeps them for as long as its parts stay in that block.
class WinogradRun {
 public:
  WinogradRun(const Convolution& work, SharedFilter filter, const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        work_(work),
        filter_(std::move(filter)),
        threads_(lowering.threads),
        tiles_(work.batch * tiles_in_image(work, format().tiling)),
        slices_(divide_up(work.group_outputs, winograd_slice)),
        fetches_(outgrows_cache(work)) {
    // Each block reads the whole filter, so its points may take as much room as that does, from
    // half of L2 up to a core's share of L3.
    const int64_t block_bytes =
        std::clamp<int64_t>(format().group_size() * float_bytes, 256 << 10, 2 << 20);
    const int64_t group_bytes = kernels_.tile_pixels * format().points() *
                                (work.group_inputs + winograd_slice) * float_bytes;
    // Tiles go in groups that fill the product's registers. With fewer than three to a block, a
    // panel would take longer to arrive than to use.
    constexpr int64_t least_groups = 3;
    const int64_t groups = divide_up(tiles_, kernels_.tile_pixels);
    blocks_ = divide_up(groups, std::max<int64_t>(least_groups, block_bytes / group_bytes));
    // Threads that share a block each transform it, so they do that only when tiles are scarce.
    if (groups >= least_groups * threads_ || blocks_ * slices_ < threads_) {
      blocks_ = std::min(groups, round_up(blocks_, threads_));
    }
    const int64_t most_tiles = divide_up(groups, blocks_) * kernels_.tile_pixels;
    input_stride_ = apart(most_tiles * work.group_inputs);
    output_stride_ = apart(most_tiles * winograd_slice);
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} +
           format().points() * (input_stride_ + output_stride_) * float_bytes;
  }

  void operator()(const Frame& frame) const {
    frame.forget(threads_);
    frame.team.for_each(blocks_ * slices_, [&](int64_t part, int worker) {
      run_part(frame, part / slices_, part % slices_ * winograd_slice,
               *frame.scratch<Memo>(worker));
    });
  }

 private:
  /// An odd number of cache lines, so that the points of a tile fall in different sets.
  static int64_t apart(int64_t floats) {
    constexpr int64_t line = Buffer::alignment / float_bytes;
    return (divide_up(floats, line) | 1) * line;
  }

  [[nodiscard]] const FilterFormat& format() const { return filter_->format(); }

  [[nodiscard]] Range tiles_of(int64_t block) const {
    const Range groups = share(divide_up(tiles_, kernels_.tile_pixels), blocks_, block);
    return {groups.begin * kernels_.tile_pixels,
            std::min(tiles_, groups.end * kernels_.tile_pixels)};
  }

  /// As many pixels of a map of `area` as `tiles` cover, from about where they lie. A block that
  /// ends inside a row of tiles gets some pixels of its neighbour's, which is as good.
  [[nodiscard]] Range pixels_near(Range tiles, int64_t area, int64_t lead) const {
    const auto pixel = [&](int64_t tile) {
      return std::min(tile * area * work_.batch / tiles_ + lead, area * work_.batch);
    };
    return {pixel(tiles.begin), pixel(tiles.end)};
  }

  /// What to fetch during a part's products: its outputs, and its share of the next block's input.
  [[nodiscard]] Upcoming upcoming_maps(const Frame& frame, int64_t block, Range channels) const {
    const WinogradForm& form = winograd_forms[format().tiling.y];
    const Range tiles = tiles_of(block);
    const Range outputs =
        pixels_near(tiles, work_.y.output * work_.x.output, (form.outputs - 1) * work_.x.output);
    const Range next =
        pixels_near(tiles_of(std::min(block + 1, blocks_ - 1)), work_.y.input * work_.x.input,
                    (form.points - 1) * work_.x.input);
    const Range some = share(next.end - next.begin, slices_, channels.begin / winograd_slice);
    return spread(
        {region(frame.out(), work_.output_pitch, outputs, channels),
         region(frame.in(residual_input), work_.residual_pitch, outputs, channels),
         region(frame.in(), work_.input_pitch, {next.begin + some.begin, next.begin + some.end},
                {0, work_.group_inputs})},
        format().points() * divide_up(tiles.end - tiles.begin, kernels_.tile_pixels) *
            divide_up(channels.end - channels.begin, kernels_.tile_channels));
  }

  void run_part(const Frame& frame, int64_t block, int64_t first, Memo& memo) const {
    const Range tiles = tiles_of(block);
    const int64_t points = format().points();
    float* inputs = memo.floats();
    float* outputs = inputs + points * input_stride_;
    if (std::exchange(memo.last, block) != block) {
      kernels_.winograd_inputs(work_, format().tiling, frame.in(), tiles, {inputs, input_stride_});
    }

    Convolution slice = work_;
    slice.group_outputs = std::min(winograd_slice, work_.group_outputs - first);
    const float* panels = filter_->panel(first / kernels_.tile_channels * points);
    const int64_t point_size =
        divide_up(slice.group_outputs, kernels_.tile_channels) * format().panel_size();
    Upcoming upcoming =
        fetches_ ? upcoming_maps(frame, block, {first, first + slice.group_outputs}) : Upcoming{};
    for (int64_t point = 0; point < points; ++point) {
      kernels_.product({.pixels = tiles.end - tiles.begin,
                        .channels = slice.group_outputs,
                        .input = {inputs + point * input_stride_, work_.group_inputs},
                        .run_length = work_.group_inputs,
                        .panels = panels + point * point_size,
                        .output = {outputs + point * output_stride_, slice.group_outputs},
                        .upcoming = fetches_ ? &upcoming : nullptr});
    }
    kernels_.winograd_outputs(slice, format().tiling,
                              {.filter = offset_if_any(filter_->bias(), first),
                               .residual = offset_if_any(frame.in(residual_input), first),
                               .output = frame.out() + first},
                              tiles, {outputs, output_stride_});
  }

  const TunedKernels& kernels_;
  Convolution work_;
  SharedFilter filter_;
  int threads_;
  int64_t tiles_;
  int64_t slices_;
  bool fetches_;
  int64_t blocks_ = 1;
  int64_t input_stride_ = 0;
  int64_t output_stride_ = 0;
};

}  // namespace

std::optional<Step> winograd_step(const Task& task, const Lowering& lowering) {
  const Convolution* work = packable_convolution(task);
  if (work == nullptr) return std::nullopt;
  const FilterFormat format = cheapest_format(*work, lowering.kernels.tuned);
  if (format.points() == 1) return std::nullopt;
  const WinogradRun run(*work, pack(task, format, lowering), lowering);
  return Step{fmt::format("winograd{}x{}", winograd_forms[format.tiling.y].outputs,
                          winograd_forms[format.tiling.x].outputs),
              run, run.scratch_bytes()};
}

}  // namespace infer::cpu
