// Convolutions by Winograd's method: methods.h says where it pays, and in which forms.
#include <utility>

#include "engine/cpu/fetching.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

/// A part is a block of tiles and a slice of the outputs. A worker transforms a block's inputs
/// once, and keeps them for as long as its parts stay in that block.
class WinogradRun {
 public:
  WinogradRun(const Layer& layer, const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        layer_(layer),
        work_(layer.work()),
        threads_(lowering.threads),
        tile_pixels_(layer.products().tile_pixels),
        row_bytes_(method().element() == Element::int16 ? staged_row_bytes(work_.group_inputs)
                                                        : work_.group_inputs * float_bytes),
        tiles_(work_.batch * tiles_in_image(work_, method().tiling)),
        slices_(divide_up(work_.group_outputs, winograd_slice)),
        fetches_(outgrows_cache(layer)) {
    // Each block reads the whole filter, so its points may take as much room as that does, from
    // half of L2 up to a core's share of L3.
    const int64_t block_bytes =
        std::clamp<int64_t>(method().group_size() * float_bytes, 256 << 10, 2 << 20);
    const int64_t group_bytes =
        tile_pixels_ * method().points() * (row_bytes_ + winograd_slice * float_bytes);
    // Tiles go in groups that fill the product's registers. With fewer than three to a block, a
    // panel would take longer to arrive than to use.
    constexpr int64_t least_groups = 3;
    const int64_t groups = divide_up(tiles_, tile_pixels_);
    blocks_ = divide_up(groups, std::max<int64_t>(least_groups, block_bytes / group_bytes));
    // Threads that share a block each transform it, so they do that only when tiles are scarce.
    if (groups >= least_groups * threads_ || blocks_ * slices_ < threads_) {
      blocks_ = std::min(groups, round_up(blocks_, threads_));
    }
    const int64_t most_tiles = divide_up(groups, blocks_) * tile_pixels_;
    input_stride_ = apart(most_tiles * row_bytes_ / float_bytes);
    output_stride_ = apart(most_tiles * winograd_slice);
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} + method().points() *
                                       (input_stride_ + output_stride_ +
                                        (method().rounds() ? apart(work_.group_inputs) : 0)) *
                                       float_bytes;
  }

  void operator()(const Frame& frame) const {
    frame.forget(threads_);
    frame.team.for_each(blocks_ * slices_, [&](int64_t part, int worker) {
      run_part(frame, part / slices_, part % slices_ * winograd_slice,
               *frame.scratch<Memo>(worker));
    });
  }

 private:
  /// Rounds `floats` up to an odd number of cache lines, so that the points of a tile fall in
  /// different sets of the cache.
  static int64_t apart(int64_t floats) {
    constexpr int64_t line = Buffer::alignment / float_bytes;
    return (divide_up(floats, line) | 1) * line;
  }

  [[nodiscard]] const Method& method() const { return layer_.method(); }

  [[nodiscard]] Range tiles_of(int64_t block) const {
    const Range groups = share(divide_up(tiles_, tile_pixels_), blocks_, block);
    return {groups.begin * tile_pixels_, std::min(tiles_, groups.end * tile_pixels_)};
  }

  /// Roughly the pixels that `tiles` cover, in a map of `area` pixels an image. The range is only
  /// for prefetching, so it may include some pixels of the neighbouring block.
  [[nodiscard]] Range pixels_near(Range tiles, int64_t area, int64_t lead) const {
    const auto pixel = [&](int64_t tile) {
      return std::min(tile * area * work_.batch / tiles_ + lead, area * work_.batch);
    };
    return {pixel(tiles.begin), pixel(tiles.end)};
  }

  /// What to fetch during a part's products: its outputs, and its share of the next block's input.
  [[nodiscard]] Upcoming upcoming_maps(const Frame& frame, int64_t block, Range channels) const {
    const WinogradForm& form = winograd_forms[method().tiling.y];
    const Range tiles = tiles_of(block);
    const Range outputs =
        pixels_near(tiles, work_.y.output * work_.x.output, (form.outputs - 1) * work_.x.output);
    const Range next =
        pixels_near(tiles_of(std::min(block + 1, blocks_ - 1)), work_.y.input * work_.x.input,
                    (form.points - 1) * work_.x.input);
    const Range some = share(next.end - next.begin, slices_, channels.begin / winograd_slice);
    const Epilogue maps = layer_.epilogue(frame);
    return spread(
        {region(maps.output, outputs, channels), region(maps.residual, outputs, channels),
         region(layer_.input(frame.in()), {next.begin + some.begin, next.begin + some.end},
                {0, work_.group_inputs})},
        method().points() * divide_up(tiles.end - tiles.begin, tile_pixels_) *
            divide_up(channels.end - channels.begin, method().panel_width));
  }

  /// Transforms the inputs of `tiles`. A method that rounds takes each tile through `scratch`, and
  /// rounds its points while they are in L1.
  void transform(const float* map, Range tiles, float* inputs, float* scratch) const {
    if (method().is_exact_winograd) {
      return layer_.products().exact_winograd->inputs(work_, layer_.input(map),
                                                      layer_.quantization().zero, tiles,
                                                      {inputs, input_stride_}, row_bytes_);
    }
    if (!method().rounds())
      return kernels_.winograd_inputs(work_, method().tiling, map, tiles, {inputs, input_stride_});
    const int64_t pitch = apart(work_.group_inputs);
    Staging rows{.pixels = method().points(),
                 .input = source(scratch, pitch),
                 .run_length = work_.group_inputs,
                 .factors = layer_.filter().factors(),
                 .output = target(inputs, input_stride_)};
    for (int64_t tile = tiles.begin; tile < tiles.end; ++tile, rows.output.data += row_bytes_) {
      kernels_.winograd_inputs(work_, method().tiling, map, {tile, tile + 1}, {scratch, pitch});
      layer_.products().stage(rows);
    }
  }

  void run_part(const Frame& frame, int64_t block, int64_t first, Memo& memo) const {
    const Range tiles = tiles_of(block);
    const int64_t points = method().points();
    float* inputs = memo.floats();
    float* outputs = inputs + points * input_stride_;
    if (std::exchange(memo.last, block) != block)
      transform(frame.in(), tiles, inputs, outputs + points * output_stride_);

    Convolution slice = work_;
    slice.group_outputs = std::min(winograd_slice, work_.group_outputs - first);
    const int64_t first_panel = first / method().panel_width * points;
    const int64_t point_panels = divide_up(slice.group_outputs, method().panel_width);
    Upcoming upcoming =
        fetches_ ? upcoming_maps(frame, block, {first, first + slice.group_outputs}) : Upcoming{};
    for (int64_t point = 0; point < points; ++point) {
      layer_.products().product(
          {.pixels = tiles.end - tiles.begin,
           .channels = slice.group_outputs,
           .input = {source(inputs + point * input_stride_, 0).data, row_bytes_,
                     method().element()},
           .run_length = method().rows(),
           .panels = layer_.filter().panels(first_panel + point * point_panels),
           .epilogue = {target(outputs + point * output_stride_, slice.group_outputs,
                               method().is_exact_winograd ? Element::sum : Element::float32)},
           .upcoming = fetches_ ? &upcoming : nullptr});
    }
    if (method().is_exact_winograd) {
      const auto* headers =
          reinterpret_cast<const float*>(layer_.filter().panels(first_panel).data);
      return layer_.products().exact_winograd->outputs(slice, {headers, method().panel_size()},
                                                       layer_.epilogue(frame).from(0, first), tiles,
                                                       {outputs, output_stride_});
    }
    const float* bias = layer_.filter().bias();
    kernels_.winograd_outputs(slice, method().tiling, bias != nullptr ? bias + first : nullptr,
                              layer_.epilogue(frame).from(0, first), tiles,
                              {outputs, output_stride_});
  }

  const TunedKernels& kernels_;
  Layer layer_;
  Convolution work_;
  int threads_;
  int64_t tile_pixels_;
  int64_t row_bytes_;  // Of one point of one tile's input.
  int64_t tiles_;
  int64_t slices_;
  bool fetches_;
  int64_t blocks_ = 1;
  int64_t input_stride_ = 0;
  int64_t output_stride_ = 0;
};

}  // namespace

std::optional<Step> winograd_step(const Task& task, const Lowering& lowering) {
  if (packable_convolution(task) == nullptr) return std::nullopt;
  const Method method = cheapest_method(task, lowering);
  if (method.points() == 1) return std::nullopt;
  const Layer layer(task, method, lowering);
  const WinogradRun run(layer, lowering);
  return layer.step(fmt::format("winograd{}x{}", winograd_forms[method.tiling.y].outputs,
                                winograd_forms[method.tiling.x].outputs),
                    run, run.scratch_bytes());
}

}  // namespace infer::cpu
