// Dense and grouped convolutions of any window, as direct sums.
#include <utility>

#include "engine/cpu/general.h"
#include "engine/cpu/kernels/taps.h"
#include "engine/cpu/partition.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

/// Windows overlap, so an input that needs staging is staged whole, ahead of the products.
Step in_place_step(const Layer& layer, const Lowering& lowering) {
  Convolution work = layer.work();
  const Partition parts(layer, lowering);
  const int64_t inputs = work.batch * work.y.input * work.x.input;
  const int64_t staged_bytes = layer.needs_staging() ? inputs * layer.staged_bytes() : 0;
  const int64_t stagings =
      lowering.parts(inputs, staged_bytes / word_bytes / lowering.kernels.tuned.lanes);
  work.group_inputs = layer.method().run_words();
  const std::vector padding(std::max(work.x.kernel, work.groups) * work.group_inputs * word_bytes,
                            layer.padding());
  const bool fetches = outgrows_cache(layer);

  const auto run = [=](const Frame& frame) {
    Source input = layer.input(frame.in());
    if (staged_bytes > 0) {
      frame.team.for_each(stagings, [&](int64_t part, int /*worker*/) {
        const auto [begin, end] = share(inputs, stagings, part);
        layer.stage(input.from(begin), end - begin,
                    frame.shared_memory + begin * layer.staged_bytes());
      });
      input = {frame.shared_memory, layer.staged_bytes(), layer.method().element()};
    }
    const Epilogue epilogue = layer.epilogue(frame);
    frame.team.for_each(parts.count(), [&](int64_t index, int worker) {
      const auto [pixels, panels] = parts[index];
      Upcoming upcoming = fetches ? parts.after(index, {}, epilogue) : Upcoming{};
      const ConvolutionData data{.input = input,
                                 .filter = layer.filter().panels(),
                                 .epilogue = epilogue,
                                 .padding = padding.data(),
                                 .padding_counts = layer.method().integers.input_zero != 0,
                                 .upcoming = fetches ? &upcoming : nullptr};
      layer.products().dense(work, data, pixels, panels, frame.scratch<const std::byte*>(worker));
    });
  };
  Step step = layer.step("dense", run,
                         parts.most_pixels() * layer.method().taps * int64_t{sizeof(std::byte*)});
  step.shared_bytes = staged_bytes;
  return step;
}

/// For a method that rounds. Each output's window is staged as a row, with a scale of its own, so
/// that one large pixel costs only the windows that hold it any precision.
class RoundedWindowsRun {
 public:
  RoundedWindowsRun(const Layer& layer, const Lowering& lowering)
      : layer_(layer),
        parts_(layer, lowering),
        zeros_(layer.method().inputs * float_bytes),
        threads_(lowering.threads),
        fetches_(outgrows_cache(layer)) {}

  [[nodiscard]] int64_t scratch_bytes() const {
    return int64_t{sizeof(Memo)} +
           parts_.most_pixels() *
               (layer_.staged_bytes() + layer_.method().taps * int64_t{sizeof(std::byte*)});
  }

  void operator()(const Frame& frame) const {
    const Method& method = layer_.method();
    const Epilogue epilogue = layer_.epilogue(frame);
    frame.forget(threads_);
    frame.team.for_each(parts_.count(), [&](int64_t index, int worker) {
      const auto [pixels, panels] = parts_[index];
      Upcoming upcoming = fetches_ ? parts_.after(index, {}, epilogue) : Upcoming{};
      for (int64_t first = panels.begin; first < panels.end;) {
        const int64_t group = first / method.panels();
        const int64_t end = std::min(panels.end, (group + 1) * method.panels());
        layer_.multiply(stage(frame, pixels, group, *frame.scratch<Memo>(worker)),
                        pixels.end - pixels.begin, {first, end},
                        epilogue.from(pixels.begin, parts_.channel_of(first)),
                        fetches_ ? &upcoming : nullptr);
        first = end;
      }
    });
  }

 private:
  [[nodiscard]] Source stage(const Frame& frame, Range pixels, int64_t group, Memo& memo) const {
    const Convolution& work = layer_.work();
    const int64_t id = pixels.begin * work.groups + group;
    if (std::exchange(memo.last, id) == id)
      return {memo.bytes(), layer_.staged_bytes(), layer_.method().element()};
    auto** sources = reinterpret_cast<const std::byte**>(memo.bytes() + parts_.most_pixels() *
                                                                            layer_.staged_bytes());
    locate(layer_.input(frame.in()).from(0, group * work.group_inputs), pixels, sources);
    return layer_.stage({.pixels = pixels.end - pixels.begin,
                         .run_length = work.group_inputs,
                         .runs = layer_.method().taps,
                         .sources = sources},
                        group, memo.bytes());
  }

  void locate(Source map, Range pixels, const std::byte** sources) const {
    const std::byte* zeros = zeros_.data();
    const Axis y = layer_.work().y;
    const Axis x = layer_.work().x;
    const int64_t count = pixels.end - pixels.begin;
    for_each_row(pixels, x.output, [&](int64_t row, Range columns) {
      const Source image = map.from(row / y.output * y.input * x.input);
      for (int64_t tap = 0; tap < y.kernel * x.kernel; ++tap) {
        const int64_t down = window_start(y, row % y.output) + tap / x.kernel * y.dilation;
        const int64_t width = down >= 0 && down < y.input ? x.input : 0;
        int64_t across = window_start(x, columns.begin) + tap % x.kernel * x.dilation;
        for (int64_t i = 0; i < columns.end - columns.begin; ++i, across += x.stride) {
          sources[tap * count + i] = across >= 0 && across < width
                                         ? image.data + (down * x.input + across) * map.stride
                                         : zeros;
        }
      }
      sources += columns.end - columns.begin;
    });
  }

  Layer layer_;
  Partition parts_;
  std::vector<std::byte> zeros_;
  int threads_;
  bool fetches_;
};

}  // namespace

std::optional<Step> window_step(const Task& task, const Lowering& lowering) {
  if (!layer_work(task)) return std::nullopt;
  const Layer layer(task, direct_method(task, lowering), lowering);
  if (!layer.method().rounds()) return in_place_step(layer, lowering);
  const RoundedWindowsRun run(layer, lowering);
  return layer.step("dense", run, run.scratch_bytes());
}

}  // namespace infer::cpu
