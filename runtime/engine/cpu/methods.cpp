#include "engine/cpu/methods.h"

#include "engine/cpu/layer.h"

namespace infer::cpu {
namespace {

/// A rounded row has a fixed length, so a longer sum leaves fewer bits to each of its terms.
constexpr int64_t deepest_rounded_sum = 1 << 15;

double real(int64_t count) { return static_cast<double>(count); }

/// What it costs to round a row of `runs` runs, and to scale the sums for its `outputs`.
double rounding_cycles(const ProductKernels& products, int64_t run_length, int64_t runs,
                       int64_t outputs, int64_t lanes) {
  constexpr double cycles_a_staged_vector = 2.5;
  constexpr int64_t vectors_for_a_row = 2;  // The fixed costs of a row and of a run.
  constexpr int64_t vectors_for_a_run = 1;
  if (products.stage == nullptr) return 0;
  const int64_t inputs =
      vectors_for_a_row + (runs - 1) * vectors_for_a_run + runs * divide_up(run_length, lanes);
  return real(inputs) * cycles_a_staged_vector + real(divide_up(outputs, lanes));
}

/// The share of a window's rows that lie in the map, and not in its padding, over all windows.
double share_in_map(const Axis& y) {
  int64_t inside = 0;
  for (int64_t tap = 0; tap < y.kernel; ++tap) {
    const int64_t offset = tap * y.dilation - y.pad_before;
    for (int64_t row = offset; row < offset + y.output * y.stride; row += y.stride)
      inside += row >= 0 && row < y.input ? 1 : 0;
  }
  return real(inside) / real(std::max<int64_t>(y.kernel * y.output, 1));
}

/// The cycles that one core takes for one sample, roughly. Larger tiles save multiplications, but
/// their weights are larger too, and a run brings each in from memory.
double cycles(const Convolution& work, const Method& method, int64_t lanes, int64_t run_taps) {
  constexpr double weight_bytes_a_cycle = 4;
  const double cycles_a_transformed_vector = method.is_exact_winograd ? 1.5 : 3.5;
  constexpr int64_t pixels_that_hide_latency = 4;

  const bool is_direct = method.points() == 1;
  // Floats skip the rows of a window that lie in the padding, as most do under a wide dilation.
  const bool skips_rows = method.element() == Element::float32 && work.y.dilation > 1;
  const double words =
      real(method.groups * method.group_size()) * (skips_rows ? share_in_map(work.y) : 1);
  const double tiles =
      real(std::max(work.planes * tiles_in_image(work, method.tiling), pixels_that_hide_latency));
  const double products = tiles * words / real(lanes) / method.products->vectors_a_cycle;
  const double traffic = words * word_bytes / weight_bytes_a_cycle;
  const double transformed = tiles * real(method.points() * (method.inputs + method.outputs));
  const int64_t run_length = (is_direct ? run_taps : 1) * method.inputs;
  const double rounding =
      method.is_exact_winograd
          ? 0
          : tiles * real(method.points() * method.groups) *
                rounding_cycles(*method.products, run_length, method.depth() / run_length,
                                method.outputs, lanes);
  // Prefetching hides most of the shorter of the two behind the longer.
  return std::max(products, traffic) + std::min(products, traffic) / 4 +
         (is_direct ? 0 : transformed / real(lanes) * cycles_a_transformed_vector) + rounding;
}

FilterShape shape_of(const Task& task, const Convolution& work, bool is_depthwise) {
  const int64_t taps = work.y.kernel * work.x.kernel;
  const auto* product = std::get_if<MatrixProduct>(&task.work);
  return {.groups = is_depthwise ? 1 : work.groups,
          .outputs = (is_depthwise ? work.groups : 1) * work.group_outputs,
          .inputs = work.group_inputs,
          .taps = taps,
          .output_stride = product != nullptr ? product->b.column : work.group_inputs * taps,
          .input_stride = product != nullptr ? product->b.row : taps};
}

/// A direct sum for each arithmetic that may take the layer.
std::vector<Method> direct_candidates(const Task& task, const Convolution& work,
                                      const Lowering& lowering, int64_t run_taps) {
  const KernelSet& kernels = lowering.kernels;
  const ProductKernels* floats = kernels.products_for(Element::float32);
  if (suits_depthwise_kernel(task, kernels.tuned.lanes))
    return {{shape_of(task, work, true), floats, kernels.tuned.lanes}};

  const FilterShape shape = shape_of(task, work, false);
  const auto on = [&](const ProductKernels* products, int64_t taps) {
    return Method{shape, products, products->tile_channels, {}, taps};
  };
  if (task.inputs[weights_input].type.scales)
    return {on(kernels.products_for(Element::byte), run_taps)};
  std::vector<Method> methods;
  for (const ProductKernels* products : lowering.products_for_floats())
    methods.push_back(on(products, products == floats ? 1 : shape.taps));
  if (methods.size() > 1 &&
      (shape.taps * shape.inputs > deepest_rounded_sum || task.inputs[0].type.quantization ||
       task.outputs[0].type.quantization ||
       lowering.filters.is_sparse(*task.constant(weights_input), shape))) {
    methods.resize(1);
  }
  return methods;
}

/// Adds each of Winograd's tilings that suits the layer, on the arithmetic of `direct`.
void add_winograd_candidates(const Convolution& work, Method direct, const KernelSet& kernels,
                             std::vector<Method>& methods) {
  const int64_t lanes = kernels.tuned.lanes;
  constexpr int64_t least_channels = 16;
  const auto suits = [&](int64_t channels) {
    return channels >= least_channels && channels % lanes == 0;
  };
  const auto fits = [](const Axis& axis, const WinogradForm& form) {
    return axis.kernel == form.taps && axis.stride == 1 && axis.dilation == 1 &&
           std::max(axis.pad_before, axis.pad_after) < axis.kernel;
  };
  if (work.groups != 1 || !suits(work.group_inputs) || !suits(work.group_outputs)) return;
  direct.run_taps = 1;
  if (direct.element() == Element::byte) {
    // With a dot product of four bytes in one instruction, int16 has nothing to gain.
    const ProductKernels* int16 = kernels.products_for(Element::int16);
    const WinogradForm& form = winograd_forms[ExactWinograd::tiling.y];
    if (direct.products->saturates && int16 != nullptr && fits(work.y, form) &&
        fits(work.x, form) && work.group_inputs % (2 * lanes) == 0 &&
        work.group_inputs <= ExactWinograd::most_inputs) {
      methods.push_back({direct, int16, int16->tile_channels, ExactWinograd::tiling, 1, true});
    }
    return;
  }
  for (int index = 1; index < winograd_form_count * winograd_form_count; ++index) {
    direct.tiling = {index / winograd_form_count, index % winograd_form_count};
    const WinogradForm& y = winograd_forms[direct.tiling.y];
    const WinogradForm& x = winograd_forms[direct.tiling.x];
    if (fits(work.y, y) && fits(work.x, x) && y.error * x.error <= max_winograd_error &&
        direct.points() <= max_tile_points) {
      methods.push_back(direct);
    }
  }
}

Method cheapest(const Task& task, const Lowering& lowering, bool joins_rows, bool with_winograd) {
  const int64_t lanes = lowering.kernels.tuned.lanes;
  Convolution work = layer_work(task).value();
  const int64_t run_taps = joins_rows ? work.x.kernel : 1;
  std::vector<Method> methods = direct_candidates(task, work, lowering, run_taps);
  for (std::size_t i = 0, count = with_winograd ? methods.size() : 0; i < count; ++i)
    add_winograd_candidates(work, methods[i], lowering.kernels, methods);
  if (std::holds_alternative<MatrixProduct>(task.work)) {
    constexpr int64_t usual_rows = 32;  // Its own rows hold the batch.
    work.x = {.input = usual_rows, .output = usual_rows};
  }
  return std::ranges::min(
      methods, {}, [&](const Method& method) { return cycles(work, method, lanes, run_taps); });
}

}  // namespace

bool suits_depthwise_kernel(const Task& task, int64_t lanes) {
  const auto* work = std::get_if<Convolution>(&task.work);
  if (work == nullptr) return false;
  const Axis& x = work->x;
  const int64_t width = work->group_inputs;
  return is_depthwise(*work) ||
         (!task.inputs[0].type.quantization && width == work->group_outputs && width < lanes &&
          lanes % width == 0 && work->groups * width % lanes == 0 && x.kernel == 3 &&
          x.dilation == 1 && x.stride <= 2 && std::max(x.pad_before, x.pad_after) <= 1 &&
          x.output >= wide_strip);
}

int64_t tiles_in_image(const Convolution& work, Tiling tiling) {
  return divide_up(work.y.output, winograd_forms[tiling.y].outputs) *
         divide_up(work.x.output, winograd_forms[tiling.x].outputs);
}

Method direct_method(const Task& task, const Lowering& lowering, bool joins_rows) {
  return cheapest(task, lowering, joins_rows, /*with_winograd=*/false);
}

Method cheapest_method(const Task& task, const Lowering& lowering) {
  return cheapest(task, lowering, /*joins_rows=*/false, /*with_winograd=*/true);
}

const ProductKernels& cheapest_products(const MatrixProduct& work, const Lowering& lowering) {
  constexpr double cycles_a_packed_vector = 8;
  const int64_t lanes = lowering.kernels.tuned.lanes;
  const double vectors = real(work.depth * divide_up(work.columns, lanes));
  std::vector<const ProductKernels*> candidates = lowering.products_for_floats();
  if (work.depth > deepest_rounded_sum) candidates.resize(1);
  return *std::ranges::min(candidates, {}, [&](const ProductKernels* products) {
    const double a_row = vectors / real(in_a_word(products->element)) / products->vectors_a_cycle +
                         rounding_cycles(*products, work.depth, 1, work.columns, lanes);
    return real(work.rows) * a_row +
           (products->pack != nullptr ? vectors * cycles_a_packed_vector : 0);
  });
}

}  // namespace infer::cpu
