#include "cuda/tiling.h"

#include "cuda/launching.h"

namespace infer::cuda {
namespace {

/// How the warps of a grid share the work.
struct Cut {
  int splits;       ///< The warps of one tile.
  int block_tiles;  ///< Tiles in one block find the pixels that they share in its L1 cache.
};

class Tiler {
 public:
  Tiler(const Device& device, Elements elements, const Convolution& work,
        const ConvolutionData& data)
      : multiprocessors_(device.gpu().multiprocessors),
        elements_(elements),
        work_(work),
        data_(data),
        pixels_(work.batch * work.y.output * work.x.output),
        depth_(work.y.kernel * work.x.kernel * work.group_inputs) {}

  [[nodiscard]] bool is_small() const {
    constexpr int64_t most_multiplications = int64_t{1} << 31U;
    constexpr int64_t most_weights = int64_t{1} << 28U;
    const int64_t weights = depth_ * work_.group_outputs;
    return weights < most_weights && pixels_ < most_multiplications / weights;
  }

  template <typename Body>
  void add(std::vector<Tiling>& tilings) const {
    if (!fits<Body>()) return;
    constexpr int shared_limit = 48 << 10;
    constexpr int most_warps = std::min<int>(Body::most_threads / warp_size,
                                             shared_limit / (Body::shared_floats * sizeof(float)));
    const int64_t steps = divide_up(depth_, Body::step);
    int last = 0;
    for (const int wanted : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const int splits = narrow(divide_up(steps, divide_up(steps, wanted)));  // None is idle.
      if (splits == std::exchange(last, splits) || splits > most_warps) continue;
      const int64_t warps = tiles<Body>() * splits;
      if (splits > 1 && warps > multiprocessors_ * 32) continue;
      for (const int block_tiles : {1, 2, 4, 8}) {
        if (splits * block_tiles > most_warps || (splits * block_tiles > 8 && block_tiles > 1))
          continue;
        tilings.push_back(tiling<Body>({splits, block_tiles}));
      }
    }
  }

 private:
  template <typename Body>
  [[nodiscard]] bool fits() const {
    using T = typename Body::Element;
    const auto in_runs = [](const void* array, int64_t pitch) {
      return array == nullptr ||
             (alignment_of_address(array) % alignof(Aligned<T, Body::run>) == 0 &&
              pitch % Body::run == 0);
    };
    return Body::gathers != in_packs<T>({data_.input}, {work_.group_inputs, work_.input_pitch}) &&
           in_runs(data_.bias, work_.group_outputs) && in_runs(data_.output, work_.output_pitch) &&
           in_runs(data_.residual, work_.residual_pitch);
  }

  template <typename Body>
  [[nodiscard]] int64_t tiles() const {
    return divide_up(pixels_, Body::rows) * divide_up(work_.group_outputs, Body::columns);
  }

  template <typename Body>
  [[nodiscard]] Tiling tiling(Cut cut) const {
    using T = typename Body::Element;
    const auto divisor = [](int64_t value) { return Divisor::of(narrow(value)); };
    const Body body{
        .threads = narrow(round_up(tiles<Body>(), cut.block_tiles) * cut.splits * warp_size),
        .block_threads = cut.block_tiles * cut.splits * warp_size,
        .window = window_of<T>(elements_, work_, 0, data_.input, data_.output),
        .filter = as<T>(data_.filter),
        .bias = as<T>(data_.bias),
        .residual = as<T>(data_.residual),
        .residual_pitch = narrow(work_.residual_pitch),
        .activation = work_.activation,
        .pixels = narrow(pixels_),
        .outputs = narrow(work_.group_outputs),
        .depth = narrow(depth_),
        .share = narrow(round_up(divide_up(depth_, cut.splits), Body::step)),
        .splits = divisor(cut.splits),
        .column_tiles = divisor(divide_up(work_.group_outputs, Body::columns)),
        .output_width = divisor(work_.x.output),
        .output_height = divisor(work_.y.output),
        .channels = divisor(work_.group_inputs),
        .kernel_width = divisor(work_.x.kernel)};
    return {fmt::format("tiles.cuda {}x{}x{} split {} by {}", Body::rows, Body::columns,
                        Body::steps, cut.splits, cut.block_tiles),
            launching(body)};
  }

  int multiprocessors_;
  Elements elements_;
  const Convolution& work_;
  const ConvolutionData& data_;
  int64_t pixels_;
  int64_t depth_;
};

}  // namespace

std::vector<Tiling> tilings(const Device& device, Elements elements, const Convolution& work,
                            const ConvolutionData& data) {
  std::vector<Tiling> all;
  const Tiler tiler(device, elements, work, data);
  if (elements.precision == Precision::fp32 || work.groups != 1 || !tiler.is_small()) return all;
  with_element(elements.precision, [&]<typename T>(T) {
    if (device.queue().launcher->architecture() < first_with_mma<T>) return;
#define INFER_ADD(name, ...) tiler.add<__VA_ARGS__>(all);
    INFER_TILE_KERNELS(INFER_ADD, T, any)
#undef INFER_ADD
  });
  return all;
}

}  // namespace infer::cuda
