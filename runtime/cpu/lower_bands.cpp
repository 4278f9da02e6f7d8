// An inverted residual in one step: a 1x1 convolution or a first layer expands, a depthwise one
// filters, and a 1x1 projects. It goes down the picture in bands of rows, so the wide tensors never
// leave the cache. Within a band it goes a panel of channels at a time, from the product straight
// through the depthwise kernel in L1. The rows that two bands share are kept, not computed twice.
#include "cpu/kernels/taps.h"
#include "cpu/row_convolution.h"

namespace infer::cpu {
namespace {

struct Stage {
  Convolution work;
  SharedFilter filter;
};

/// The input rows that these output rows read.
Range rows_under(const Axis& y, Range rows) {
  return {std::max<int64_t>(0, window_start(y, rows.begin)),
          std::min(y.input, window_start(y, rows.end - 1) + y.kernel)};
}

/// How many input rows one output row has in common with the next.
int64_t shared_rows(const Axis& y) { return y.kernel - y.stride; }

/// Into how many strips of rows the threads may cut an image. Each cut has its shared rows
/// expanded on both sides.
int64_t most_strips(const Axis& y) {
  constexpr int64_t rows_per_shared_row = 3;
  return std::clamp<int64_t>(y.input / std::max<int64_t>(1, rows_per_shared_row * shared_rows(y)),
                             1, y.output);
}

/// A part is a strip of rows of one image and, if nothing is projected, a slice of the channels.
class BandsRun {
 public:
  BandsRun(Chain chain, const Lowering& lowering)
      : kernels_(lowering.kernels.tuned), expand_(chain[0], lowering) {
    const auto stage = [&](const Task& task) {
      const auto& work = std::get<Convolution>(task.work);
      return Stage{work, pack(task, filter_format(work, kernels_), lowering)};
    };
    depthwise_ = stage(chain[1]);
    if (chain.size() > 2) project_ = stage(chain[2]);

    const Convolution& work = depthwise_.work;
    const int64_t panels = expand_.format().panels();
    const int64_t parts = lowering.parts(
        work.batch * work.y.output * panels,
        work.batch * work.y.input * work.x.input * expand_.format().group_size() / kernels_.lanes);
    strips_ = std::min(divide_up(std::min<int64_t>(parts, lowering.threads), work.batch),
                       most_strips(work.y));
    if (!project_) slices_ = std::min(panels, divide_up(parts, work.batch * strips_));

    // A band's filtered rows fill half of L2, but a few rows must share the cost of keeping some.
    constexpr int64_t band_bytes = 256 << 10;
    constexpr int64_t least_rows = 4;
    const int64_t row_bytes = work.x.output * work.groups * float_bytes;
    band_rows_ =
        std::min(std::max(band_bytes / row_bytes, least_rows), divide_up(work.y.output, strips_));
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    return (expanded_size() + all_kept_size() + filtered_size() +
            expand_.scratch_size(band_inputs())) *
           float_bytes;
  }

  void operator()(const Frame& frame) const {
    const Convolution& work = depthwise_.work;
    frame.team.for_each(work.batch * strips_ * slices_, [&](int64_t part, int worker) {
      const Range panels = share(expand_.format().panels(), slices_, part % slices_);
      const Range strip = share(work.y.output, strips_, part / slices_ % strips_);
      const int64_t bands = divide_up(strip.end - strip.begin, band_rows_);
      Band band{.image = part / slices_ / strips_};
      for (int64_t index = 0; index < bands; ++index) {
        const Range rows = share(strip.end - strip.begin, bands, index);
        band.rows = {strip.begin + rows.begin, strip.begin + rows.end};
        band.inputs = rows_under(work.y, band.rows);
        band.kept_before = band.kept_after;
        band.kept_after =
            index + 1 < bands
                ? band.inputs.end - rows_under(work.y, {band.rows.end, strip.end}).begin
                : 0;
        run_band(frame, band, panels, frame.scratch<float>(worker));
      }
    });
  }

 private:
  struct Band {
    int64_t image = 0;
    Range rows{};
    Range inputs{};
    int64_t kept_before = 0;  ///< Its first input rows, which the band before it has expanded.
    int64_t kept_after = 0;   ///< Its last ones, which the next band needs.
  };

  [[nodiscard]] int64_t band_inputs() const {
    return band_rows_ * depthwise_.work.y.stride + shared_rows(depthwise_.work.y);
  }

  // Scratch memory holds, in floats: one panel of a band expanded, each panel's kept rows, all of a
  // band filtered, and what the expansion needs.
  [[nodiscard]] int64_t row_size() const {
    return depthwise_.work.x.input * kernels_.tile_channels;
  }
  [[nodiscard]] int64_t expanded_size() const { return band_inputs() * row_size(); }
  [[nodiscard]] int64_t kept_size() const { return shared_rows(depthwise_.work.y) * row_size(); }
  [[nodiscard]] int64_t all_kept_size() const { return expand_.format().panels() * kept_size(); }
  [[nodiscard]] int64_t filtered_size() const {
    return project_ ? band_rows_ * depthwise_.work.x.output * depthwise_.work.groups : 0;
  }

  void run_band(const Frame& frame, const Band& band, Range panels, float* scratch) const {
    const int64_t width = kernels_.tile_channels;
    float* expanded = scratch;
    float* kept = expanded + expanded_size();
    Convolution window = depthwise_.work;
    const int64_t pixel = (band.image * window.y.output + band.rows.begin) * window.x.output;
    float* filtered = project_ ? kept + all_kept_size() : frame.out() + pixel * window.output_pitch;
    const Range fresh{band.inputs.begin + band.kept_before, band.inputs.end};
    const float* input =
        expand_.prepare(frame.in(), band.image, fresh, kept + all_kept_size() + filtered_size());

    window.y.pad_before = band.inputs.begin - window_start(window.y, band.rows.begin);
    window.y.input = band.inputs.end - band.inputs.begin;
    window.y.output = band.rows.end - band.rows.begin;
    window.input_pitch = width;
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      const int64_t first = panel * width;
      window.groups = std::min(width, depthwise_.work.groups - first);
      std::copy_n(kept + panel * kept_size(), band.kept_before * row_size(), expanded);
      expand_.compute(input, fresh.end - fresh.begin, {panel, panel + 1},
                      {expanded + band.kept_before * row_size(), width});
      std::copy_n(expanded + (window.y.input - band.kept_after) * row_size(),
                  band.kept_after * row_size(), kept + panel * kept_size());
      kernels_.depthwise(window,
                         {.input = expanded,
                          .filter = depthwise_.filter->panel(first / kernels_.lanes),
                          .output = filtered + first},
                         {0, window.y.output});
    }
    if (project_) project(frame, filtered, pixel, window.y.output * window.x.output);
  }

  void project(const Frame& frame, const float* filtered, int64_t pixel, int64_t pixels) const {
    const Convolution& work = project_->work;
    const float* residual = frame.in(chained_input(2, residual_input));
    kernels_.product(
        {.pixels = pixels,
         .channels = work.group_outputs,
         .input = {filtered, work.group_inputs},
         .run_length = work.group_inputs,
         .panels = project_->filter->panel(0),
         .residual = {offset_if_any(residual, pixel * work.residual_pitch), work.residual_pitch},
         .output = {frame.out() + pixel * work.output_pitch, work.output_pitch},
         .activation = work.activation});
  }

  const TunedKernels& kernels_;
  RowConvolution expand_;
  Stage depthwise_;
  std::optional<Stage> project_;
  int64_t strips_ = 1;
  int64_t slices_ = 1;
  int64_t band_rows_ = 1;
};

bool is_packable_pointwise(const Task& task) {
  const Convolution* work = packable_convolution(task);
  return work != nullptr && is_pointwise(*work);
}

/// Whether every output row reads some input rows, and all input rows between those are read.
bool goes_in_bands(const Axis& y) {
  return y.dilation == 1 && y.stride <= y.kernel && std::max(y.pad_before, y.pad_after) < y.kernel;
}

}  // namespace

std::optional<Step> bands_step(Chain chain, const Lowering& lowering) {
  if (chain.size() < 2 || !RowConvolution::takes(chain[0])) return std::nullopt;
  const Convolution* window = packable_convolution(chain[1]);
  if (window == nullptr || !is_depthwise(*window) || !goes_in_bands(window->y) ||
      chain[1].has(residual_input)) {
    return std::nullopt;
  }
  // Projecting needs all channels, so then the threads can share only rows.
  const bool projects = chain.size() > 2 && is_packable_pointwise(chain[2]) &&
                        window->batch * most_strips(window->y) >= lowering.threads;
  chain = chain.first(projects ? 3 : 2);
  const BandsRun run(chain, lowering);
  return Step{"bands", run, run.scratch_bytes(), chain.size()};
}

}  // namespace infer::cpu
