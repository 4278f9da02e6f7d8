#include "engine/cpu/packing.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <numeric>
#include <utility>

namespace infer::cpu {
namespace {

/// A panel is packed this many inputs at a time, so that what is in between stays in cache.
constexpr int64_t batch_inputs = 32;

int64_t batch_size(const Method& method) {
  return std::min(batch_inputs, method.inputs) * method.taps * method.panel_width;
}

/// Writes a row of `outputs` weights for each of `inputs`, tap after tap. The stride of `rows` is
/// from one tap to the next.
void gather_rows(const Method& method, const KernelSet& kernels, const float* weights,
                 int64_t outputs, int64_t inputs, Strided<float> rows, float* scratch) {
  const int64_t width = method.panel_width;
  for (int64_t tap = 0; tap < method.taps && outputs < width; ++tap) {
    std::fill_n(rows.data + tap * rows.stride, inputs * width, 0.0F);
  }
  Matrix<const float> from{weights, {method.input_stride, method.output_stride}};
  int64_t tap_stride = 1;
  if (method.input_stride == method.taps) {
    kernels.tuned.transpose(outputs, inputs * method.taps, {weights, method.output_stride},
                            {method.taps == 1 ? rows.data : scratch, width});
    if (method.taps == 1) return;
    from = {scratch, {method.taps * width, 1}};
    tap_stride = width;
  }
  for (int64_t tap = 0; tap < method.taps; ++tap, from.data += tap_stride) {
    kernels.general.copy(inputs, outputs, from, {rows.data + tap * rows.stride, {width, 1}});
  }
}

/// Samples a few outputs only. An output whose weights are all zero loses nothing by rounding, and
/// so does not count.
bool has_sparse_output(const float* weights, const FilterShape& shape) {
  constexpr int64_t samples = 16;
  const int64_t outputs = shape.groups * shape.outputs;
  for (int64_t output = 0; output < outputs; output += divide_up(outputs, samples)) {
    int64_t ignored = 0;
    for (int64_t input = 0; input < shape.inputs; ++input) {
      const float* taps = weights + output * shape.output_stride + input * shape.input_stride;
      ignored += std::all_of(taps, taps + shape.taps, [](float tap) { return tap == 0; }) ? 1 : 0;
    }
    if (ignored < shape.inputs && 100 * ignored > 45 * shape.inputs) return true;
  }
  return false;
}

}  // namespace

void make_rows(int64_t rows, int64_t columns, Matrix<const float> from, int64_t width,
               const KernelSet& kernels, float* to) {
  if (columns < width) std::fill_n(to, rows * width, 0.0F);
  if (from.strides.column == 1) return kernels.general.copy(rows, columns, from, {to, {width, 1}});
  kernels.tuned.transpose(columns, rows, {from.data, from.strides.column}, {to, width});
}

PackedFilter::PackedFilter(Tensor weights, const Tensor* bias, Method method)
    : weights_(std::move(weights)),
      bias_(bias != nullptr ? std::optional(*bias) : std::nullopt),
      method_(std::move(method)),
      spilled_(method_.groups * method_.panels() * method_.integers.spill_lists),
      spills_(spilled_.size()) {}

Strided<float> PackedFilter::winograd_panel(int64_t index) const {
  const int64_t slice_panels = winograd_slice / method_.panel_width;
  const int64_t first = index / slice_panels * slice_panels;
  return {word((first * method_.points() + index - first) * method_.panel_size()),
          std::min(slice_panels, method_.panels() - first) * method_.panel_size()};
}

int64_t PackedFilter::scratch_size() const {
  const Method& method = method_;
  if (weights_.type() != DataType::float32)
    return method.points() * method.panel_width * method.rows();
  if (!method.rounds()) return 2 * batch_size(method);
  return std::max(2 * batch_size(method) + method.points() * method.depth() * method.panel_width,
                  method.inputs * method.taps + method.outputs);
}

/// Every tap of a channel gets the same factor, as Winograd's transforms need.
void PackedFilter::equalize(float* scratch) {
  const Method& method = method_;
  const int64_t terms = method.inputs * method.taps;
  for (int64_t group = 0; group < method.groups; ++group) {
    const float* weights =
        weights_.values<float>().data() + group * method.outputs * method.output_stride;
    method.products->equalize(terms, method.outputs,
                              {weights, {method.input_stride / method.taps, method.output_stride}},
                              scratch, scratch + terms);
    float* factors = word(factors_start(group));
    for (int64_t input = 0; input < method.inputs; ++input)
      factors[input] =
          std::reduce(scratch + input * method.taps, scratch + (input + 1) * method.taps);
    for (int64_t i = method.inputs; i < method.depth(); i += method.inputs)
      std::copy_n(factors, method.inputs, factors + i);
  }
}

void PackedFilter::pack_float_panel(int64_t index, const KernelSet& kernels, float* scratch) {
  const Method& method = method_;
  const int64_t width = method.panel_width;
  const int64_t group = index / method.panels();
  const int64_t first = index % method.panels() * width;
  const int64_t outputs = std::min(width, method.outputs - first);
  const int64_t output = group * method.outputs + first;
  const bool direct = method.points() == 1;
  const Strided<float> panel =
      direct ? Strided<float>{word(index * method.panel_size()), method.inputs * width}
             : winograd_panel(index);
  // Where the rows of floats go, by tap or by point: into scratch memory if they are yet to be
  // rounded, and otherwise straight into the panel.
  const Strided<float> floats =
      method.rounds() ? Strided<float>{scratch + 2 * batch_size(method), method.inputs * width}
                      : Strided<float>{panel.data + width, panel.stride};

  const float* weights = weights_.values<float>().data() + output * method.output_stride;
  for (int64_t input = 0; input < method.inputs; input += batch_inputs) {
    const int64_t inputs = std::min(batch_inputs, method.inputs - input);
    const Strided<float> rows{floats.data + input * width, floats.stride};
    const Strided<float> aside{scratch + batch_size(method), inputs * width};
    gather_rows(method, kernels, weights + input * method.input_stride, outputs, inputs,
                direct ? rows : aside, scratch);
    if (!direct) kernels.tuned.winograd_weights(method.tiling, aside.stride, aside.data, rows);
  }

  for (int64_t point = 0; point < method.points(); ++point) {
    float* header = panel.data + point * panel.stride;
    float* biases = header + (header_rows(method.element()) - 1) * width;
    std::fill_n(biases, width, 0.0F);
    if (direct && bias_) std::copy_n(bias() + output, outputs, biases);
    if (!method.rounds()) continue;
    method.products->pack(method.depth(), floats.data + point * floats.stride, factors(group),
                          reinterpret_cast<std::byte*>(header));
  }
}

bool FilterCache::is_sparse(const Tensor& weights, const FilterShape& shape) {
  const std::byte* address = weights.bytes().data();
  if (const auto known = sparse_stand_ins_.find(address); known != sparse_stand_ins_.end())
    return known->second;
  const Tensor original = vault_ != nullptr ? vault_->original(weights) : weights;
  const bool is = has_sparse_output(original.values<float>().data(), shape);
  if (original.bytes().data() != address) sparse_stand_ins_[address] = is;
  return is;
}

std::shared_ptr<const PackedFilter> FilterCache::pack(const Tensor& weights, const Tensor* bias,
                                                      const Method& method) {
  asked_for_.insert(weights.bytes().data());
  auto& entry =
      filters_[{weights.bytes().data(), bias != nullptr ? bias->bytes().data() : nullptr, method}];
  if (auto known = entry.lock()) return known;
  auto filter = std::make_shared<PackedFilter>(
      vault_ != nullptr ? vault_->original(weights) : weights, bias, method);
  unfilled_.push_back({filter, weights});
  entry = filter;
  return filter;
}

std::size_t FilterCache::fill(const KernelSet& kernels, WorkerPool& pool) {
  constexpr int64_t line = Buffer::alignment / sizeof(float);
  struct Filling {
    std::shared_ptr<PackedFilter> filter;
    Tensor weights;
    int64_t offset;
    std::atomic<int64_t> panels_left;
  };
  std::deque<Filling> fillings;
  std::vector<std::pair<Filling*, int64_t>> panels;
  int64_t size = 0;
  int64_t scratch_size = 0;
  for (const Unfilled& entry : std::exchange(unfilled_, {})) {
    const auto filter = entry.filter.lock();
    if (!filter) continue;
    const Method& method = filter->method();
    const int64_t count = method.groups * method.panels();
    fillings.emplace_back(filter, entry.weights, size, count);
    size += round_up(filter->size(), line);
    scratch_size = std::max(scratch_size, round_up(filter->scratch_size(), line));
    for (int64_t index = 0; index < count; ++index) panels.emplace_back(&fillings.back(), index);
  }

  const auto memory = std::make_shared<Buffer>(size * sizeof(float));
  const Buffer scratch(pool.size() * scratch_size * sizeof(float));
  for (const Filling& each : fillings) {  // Nothing can fail from here on.
    each.filter->bytes_ = {memory, memory->data() + each.offset * word_bytes};
    if (vault_ != nullptr)
      vault_->add_form(each.weights, each.filter,
                       !needs_floats_ || !each.filter->method().rounds());
  }
  Team team(pool);
  team.for_each(std::ssize(fillings), [&](int64_t job, int worker) {
    PackedFilter& filter = *fillings[job].filter;
    if (filter.method().rounds()) filter.equalize(scratch.as<float>() + worker * scratch_size);
  });
  team.for_each(std::ssize(panels), [&](int64_t job, int worker) {
    const auto [filling, index] = panels[job];
    PackedFilter* filter = filling->filter.get();
    float* own = scratch.as<float>() + worker * scratch_size;
    filter->weights_.type() == DataType::float32 ? filter->pack_float_panel(index, kernels, own)
                                                 : filter->pack_byte_panel(index, kernels, own);
    if (--filling->panels_left == 0) filter->weights_ = std::move(filling->weights);
  });
  return memory->size();
}

void FilterCache::sweep() {
  asked_for_.clear();
  std::erase_if(filters_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace infer::cpu
