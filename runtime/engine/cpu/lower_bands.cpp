// An inverted residual in one step: a 1x1 convolution or a first layer expands, a depthwise one
// filters, and a 1x1 projects. It goes down the picture in bands of rows, so the wide tensors never
// leave the cache. Within a band it goes a panel of channels at a time, from the product straight
// through the depthwise kernel in L1. That kernel works on floats, even between layers of bytes.
#include <utility>

#include "engine/cpu/kernels/taps.h"
#include "engine/cpu/row_convolution.h"

namespace infer::cpu {
namespace {

/// The 1x1 layer that follows the depthwise layer, if the chain includes it.
std::optional<Layer> projection(Chain chain, const Lowering& lowering) {
  if (chain.size() < 3) return std::nullopt;
  return Layer(chain[2], direct_method(chain[2], lowering), lowering);
}

/// What the depthwise kernel writes for a projection.
Element filtered_element(const Task& projection) {
  return projection.inputs[weights_input].type.scales ? Element::byte : Element::float32;
}

/// How many input rows one output row has in common with the next.
int64_t shared_rows(const Axis& y) { return y.kernel - y.stride; }

/// The most threads that can share the rows of a batch. Where the bands of two threads meet, both
/// threads expand the rows in common, so a band must not be too thin.
int64_t most_threads(const Convolution& work) {
  constexpr int64_t rows_a_shared_row = 3;
  const int64_t least_rows = std::max<int64_t>(1, rows_a_shared_row * shared_rows(work.y));
  return work.batch * std::clamp<int64_t>(work.y.input / least_rows, 1, work.y.output);
}

/// A part is a band and, if nothing is projected, perhaps only a slice of its channels. A worker
/// keeps the expanded rows that the next band shares, and uses them if that is its next part.
class BandsRun {
 public:
  BandsRun(Chain chain, const Lowering& lowering)
      : kernels_(lowering.kernels.tuned),
        expand_(chain[0], lowering,
                chain[0].outputs[0].type.quantization ? Element::level : Element::float32),
        depthwise_(chain[1], direct_method(chain[1], lowering), lowering,
                   chain.size() > 2 ? std::optional(filtered_element(chain[2])) : std::nullopt),
        project_(projection(chain, lowering)),
        threads_(lowering.threads) {
    // A band's filtered rows fill half of L2, but a few rows must share the cost of keeping some.
    constexpr int64_t band_bytes = 256 << 10;
    constexpr int64_t least_rows = 4;
    const Convolution& work = depthwise_.work();
    const int64_t row_bytes = work.x.output * work.groups * float_bytes;
    bands_ = divide_up(work.y.output, std::max(band_bytes / row_bytes, least_rows));
    if (project_ || most_threads(work) / 2 >= threads_) {
      bands_ = std::min(round_up(bands_, divide_up(threads_, work.batch)), work.y.output);
    } else {
      const int64_t cost = work.y.input * work.x.input * expand_.layer().method().group_size();
      slices_ = lowering.parts(panels(), cost / kernels_.lanes);
    }
  }

  /// The layer whose arithmetic the plan reports for this step.
  [[nodiscard]] const Layer& main_layer() const {
    return project_ && project_->method().rounds() ? *project_ : expand_.layer();
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} + (expanded_size() + panels() * kept_size()) * float_bytes +
           filtered_bytes() + std::max(expand_.scratch_bytes(band_inputs()), staged_bytes());
  }

  void operator()(const Frame& frame) const {
    const Axis& y = depthwise_.work().y;
    frame.forget(threads_);
    frame.team.for_each(depthwise_.work().batch * slices_ * bands_, [&](int64_t part, int worker) {
      const int64_t index = part % bands_;
      const auto inputs = [&](int64_t band) {
        return inputs_under(y, share(y.output, bands_, band));
      };
      Memo& memo = *frame.scratch<Memo>(worker);
      const bool follows = std::exchange(memo.last, part) == part - 1 && index > 0;
      const Band band{
          .image = part / bands_ / slices_,
          .rows = share(y.output, bands_, index),
          .inputs = inputs(index),
          .kept_before = follows ? inputs(index - 1).end - inputs(index).begin : 0,
          .kept_after = index + 1 < bands_ ? inputs(index).end - inputs(index + 1).begin : 0};
      run_band(frame, band, share(panels(), slices_, part / bands_ % slices_), memo.floats());
    });
  }

 private:
  struct Band {
    int64_t image;
    Range rows;
    Range inputs;
    int64_t kept_before;  ///< Its first input rows, already expanded by the band before.
    int64_t kept_after;   ///< Its last input rows, which the next band needs too.
  };

  [[nodiscard]] int64_t panels() const { return expand_.layer().method().panels(); }
  [[nodiscard]] int64_t band_rows() const { return divide_up(depthwise_.work().y.output, bands_); }
  [[nodiscard]] int64_t band_inputs() const {
    return band_rows() * depthwise_.work().y.stride + shared_rows(depthwise_.work().y);
  }

  // Scratch memory holds one panel of a band expanded, each panel's kept rows, all of a
  // band filtered, and what the expansion or the projection stages.
  [[nodiscard]] int64_t row_size() const {
    return depthwise_.work().x.input * expand_.layer().method().panel_width;
  }
  [[nodiscard]] int64_t expanded_size() const { return band_inputs() * row_size(); }
  [[nodiscard]] int64_t kept_size() const { return shared_rows(depthwise_.work().y) * row_size(); }
  [[nodiscard]] int64_t filtered_bytes() const {
    if (!project_) return 0;
    const Convolution& work = depthwise_.work();
    return round_up(
        band_rows() * work.x.output * depthwise_.epilogue(nullptr, work.groups).output.stride,
        Buffer::alignment);
  }
  [[nodiscard]] int64_t staged_bytes() const {
    return project_ && project_->method().rounds() ? staged_pixels() * project_->staged_bytes() : 0;
  }
  /// The pixels that a projection stages at a time, if it rounds. They are few enough to be still
  /// in cache when they are multiplied.
  [[nodiscard]] int64_t staged_pixels() const {
    constexpr int64_t tiles = 8;
    return tiles * project_->products().tile_pixels;
  }

  void run_band(const Frame& frame, const Band& band, Range slice, float* scratch) const {
    const int64_t width = expand_.layer().method().panel_width;
    float* expanded = scratch;
    float* kept = expanded + expanded_size();
    auto* rest = reinterpret_cast<std::byte*>(kept + panels() * kept_size());
    Convolution window = depthwise_.work();
    const int64_t pixel = (band.image * window.y.output + band.rows.begin) * window.x.output;
    const Epilogue filtered = project_ ? depthwise_.epilogue(rest, window.groups)
                                       : depthwise_.epilogue(frame, 1).from(pixel);
    const Range fresh{band.inputs.begin + band.kept_before, band.inputs.end};
    const Source input = expand_.prepare(frame.in(), band.image, fresh, rest + filtered_bytes());

    window.y = part_of(window.y, band.rows);
    for (int64_t panel = slice.begin; panel < slice.end; ++panel) {
      const int64_t first = panel * width;
      window.groups = std::min(width, depthwise_.work().groups - first);
      float* next =
          std::copy_n(kept + panel * kept_size(), band.kept_before * row_size(), expanded);
      Epilogue to_band = expand_.layer().epilogue(next, width);
      to_band.norm = to_band.norm.from(first);
      expand_.compute(input, fresh.end - fresh.begin, {panel, panel + 1}, to_band);
      std::copy_n(expanded + (window.y.input - band.kept_after) * row_size(),
                  band.kept_after * row_size(), kept + panel * kept_size());
      kernels_.depthwise(
          window,
          {source(expanded, width), depthwise_.filter().panels(first / kernels_.lanes),
           filtered.from(0, first)},
          {0, window.y.output});
    }
    if (!project_) return;
    project({rest, filtered.output.stride, filtered.output.element},
            window.y.output * window.x.output, project_->epilogue(frame, 2).from(pixel),
            rest + filtered_bytes());
  }

  void project(Source filtered, int64_t pixels, const Epilogue& epilogue,
               std::byte* scratch) const {
    const Range panels{0, project_->method().panels()};
    if (!project_->method().rounds()) return project_->multiply(filtered, pixels, panels, epilogue);
    const int64_t parts = divide_up(pixels, staged_pixels());
    for (int64_t part = 0; part < parts; ++part) {
      const auto [begin, end] = share(pixels, parts, part);
      project_->multiply(project_->stage(filtered.from(begin), end - begin, scratch), end - begin,
                         panels, epilogue.from(begin));
    }
  }

  const TunedKernels& kernels_;
  RowConvolution expand_;
  Layer depthwise_;
  std::optional<Layer> project_;
  int threads_;
  int64_t bands_ = 1;  ///< In each image.
  int64_t slices_ = 1;
};

/// Whether the depthwise kernel can write the input of this task in whole words.
bool can_project(const Task& task) {
  const Convolution* work = packable_convolution(task);
  return work != nullptr && is_pointwise(*work) &&
         work->group_inputs % in_a_word(filtered_element(task)) == 0;
}

/// Whether every output row reads some input rows, and all input rows between those are read.
bool goes_in_bands(const Axis& y) {
  return y.dilation == 1 && y.stride <= y.kernel && std::max(y.pad_before, y.pad_after) < y.kernel;
}

/// Two layers over a volume may each fold its three axes into two in a different way.
bool sees_same_map(const Convolution& writer, const Convolution& reader) {
  return writer.y.output == reader.y.input && writer.x.output == reader.x.input;
}

}  // namespace

std::optional<Step> bands_step(Chain chain, const Lowering& lowering) {
  if (chain.size() < 2 || !RowConvolution::takes(chain[0])) return std::nullopt;
  const Convolution* window = packable_convolution(chain[1]);
  if (window == nullptr || !is_depthwise(*window) || !goes_in_bands(window->y) ||
      chain[1].has(residual_input) || !sees_same_map(*packable_convolution(chain[0]), *window)) {
    return std::nullopt;
  }
  // Projecting needs all channels, so then the threads can share only rows.
  const bool projects =
      chain.size() > 2 && can_project(chain[2]) && most_threads(*window) >= lowering.threads;
  chain = chain.first(projects ? 3 : 2);
  const BandsRun run(chain, lowering);
  return run.main_layer().step("bands", run, run.scratch_bytes(), chain.size());
}

}  // namespace infer::cpu
