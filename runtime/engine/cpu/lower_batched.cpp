// Products whose second matrix varies, alone and as an attention. That matrix is packed in the run.
#include <utility>

#include "engine/cpu/strided_operands.h"
#include "engine/cpu/tuned.h"

namespace infer::cpu {
namespace {

int64_t whole_lines(int64_t floats) { return round_up(floats, Buffer::alignment / float_bytes); }

const MatrixProduct* batched_product(const Task& task) {
  constexpr int64_t rows_that_repay_packing = 4;
  const auto* work = std::get_if<MatrixProduct>(&task.work);
  const bool suits = work != nullptr && !task.has(bias_input) &&
                     !task.inputs[weights_input].type.scales && work->alpha > 0 &&
                     work->depth > 0 && work->a.column == 1 &&
                     work->rows >= rows_that_repay_packing;
  return suits ? work : nullptr;
}

/// Packs the second matrix of a product into panels, during a run. If the arithmetic rounds, the
/// `Staging::factors` follow the panels.
class Multiplier {
 public:
  Multiplier(const MatrixProduct& work, const ProductKernels& products, const KernelSet& kernels)
      : kernels_(kernels),
        method_{{.outputs = work.columns, .inputs = work.depth}, &products, products.tile_channels},
        strides_(work.b) {}

  [[nodiscard]] const Method& method() const { return method_; }

  // These sizes count floats: the packed matrix, and the scratch memory of pack() and multiply().
  [[nodiscard]] int64_t size() const {
    return method_.group_size() + (method_.rounds() ? whole_lines(method_.inputs) : 0);
  }
  [[nodiscard]] int64_t scratch_size(int64_t rows) const {
    if (!method_.rounds()) return 0;
    return whole_lines(std::max({method_.inputs * method_.panel_width, method_.outputs,
                                 rows * staged_row_bytes(method_.inputs) / float_bytes}));
  }

  /// For products that round, `panels` must be all of them.
  void pack(const float* matrix, Range panels, float* to, float* scratch = nullptr) const {
    const ProductKernels& products = *method_.products;
    const int64_t width = method_.panel_width;
    float* factors = method_.rounds() ? to + method_.group_size() : nullptr;
    if (method_.rounds())
      products.equalize(method_.inputs, method_.outputs, {matrix, strides_}, factors, scratch);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel, to += method_.panel_size()) {
      float* body = std::fill_n(to, header_rows(products.element) * width, 0.0F);
      make_rows(method_.inputs, std::min(width, method_.outputs - panel * width),
                {matrix + panel * width * strides_.column, strides_}, width, kernels_,
                method_.rounds() ? scratch : body);
      if (method_.rounds())
        products.pack(method_.inputs, scratch, factors, reinterpret_cast<std::byte*>(to));
    }
  }

  /// `packed` holds these `panels`.
  void multiply(Source input, int64_t rows, Range panels, const float* packed,
                const Epilogue& epilogue, float* scratch = nullptr) const {
    if (method_.rounds()) {
      const Target staged{reinterpret_cast<std::byte*>(scratch), staged_row_bytes(method_.inputs),
                          method_.element()};
      method_.products->stage({.pixels = rows,
                               .input = input,
                               .run_length = method_.inputs,
                               .factors = packed + method_.group_size(),
                               .output = staged});
      input = {staged.data, staged.stride, staged.element};
    }
    const int64_t first = panels.begin * method_.panel_width;
    method_.products->product(
        {.pixels = rows,
         .channels = std::min(panels.end * method_.panel_width, method_.outputs) - first,
         .input = input,
         .run_length = method_.rows(),
         .panels = {reinterpret_cast<const std::byte*>(packed)},
         .epilogue = epilogue.from(0, first)});
  }

 private:
  const KernelSet& kernels_;
  Method method_;
  MatrixStrides strides_;
};

/// `softmax(factor * queries * keys) * values`, a few queries at a time, so that their scores stay
/// in cache. It divides the few results of a query by its sum, and not its many weights.
class AttentionRun {
 public:
  AttentionRun(const MatrixProduct& scores, float factor, const MatrixProduct& mix,
               std::size_t values_input, const Lowering& lowering)
      : kernels_(lowering.kernels),
        scores_(scores),
        mix_(mix),
        keys_(scores, cheapest_products(scores, lowering), kernels_),
        values_(mix, cheapest_products(mix, lowering), kernels_),
        factor_(factor),
        values_input_(values_input),
        threads_(lowering.threads),
        block_rows_(block_tiles * keys_.method().products->tile_pixels),
        pitch_(whole_lines(scores.columns + 1)) {}

  /// The arithmetic that the plan reports for this step.
  [[nodiscard]] const ProductKernels* products() const {
    return (keys_.method().rounds() ? keys_ : values_).method().products;
  }

  [[nodiscard]] int64_t scratch_bytes() const {
    const int64_t block =
        block_rows_ * pitch_ + whole_lines(block_rows_) +
        std::max(keys_.scratch_size(block_rows_), values_.scratch_size(block_rows_));
    return int64_t{sizeof(Memo)} + (keys_.size() + values_.size() + block) * float_bytes;
  }

  void operator()(const Frame& frame) const {
    const int64_t blocks = divide_up(scores_.rows, block_rows_);
    frame.forget(threads_);
    frame.team.for_each(scores_.batch.count() * blocks, [&](int64_t part, int worker) {
      run_block(frame, part / blocks, share(scores_.rows, blocks, part % blocks),
                *frame.scratch<Memo>(worker));
    });
  }

 private:
  static constexpr int64_t block_tiles = 4;

  void run_block(const Frame& frame, int64_t head, Range rows, Memo& memo) const {
    const TunedKernels& kernels = kernels_.tuned;
    const auto [query, key, unused] = scores_.batch.at(head);
    const auto [also_unused, value, result] = mix_.batch.at(head);
    float* keys = memo.floats();
    float* values = keys + keys_.size();
    float* scores = values + values_.size();
    float* factors = scores + block_rows_ * pitch_;
    float* scratch = factors + whole_lines(block_rows_);
    const Range key_panels{0, keys_.method().panels()};
    const Range value_panels{0, values_.method().panels()};
    if (std::exchange(memo.last, head) != head) {
      keys_.pack(frame.in(1) + key, key_panels, keys, scratch);
      values_.pack(frame.in(values_input_) + value, value_panels, values, scratch);
    }

    const int64_t count = rows.end - rows.begin;
    keys_.multiply(source(frame.in(0) + query, scores_.a.row).from(rows.begin), count, key_panels,
                   keys, {target(scores, pitch_)}, scratch);
    for (int64_t row = 0; row < count; ++row)
      factors[row] = 1 / kernels.exponentials(scores_.columns, factor_, scores + row * pitch_);
    float* output = frame.out() + result + rows.begin * mix_.columns;
    values_.multiply(source(scores, pitch_), count, value_panels, values,
                     {target(output, mix_.columns)}, scratch);
    kernels_.general.combine(Operation::multiply, count, mix_.columns, {output, {mix_.columns, 1}},
                             {factors, {1, 0}}, output);
  }

  const KernelSet& kernels_;
  MatrixProduct scores_;
  MatrixProduct mix_;
  Multiplier keys_;
  Multiplier values_;
  float factor_;
  std::size_t values_input_;
  int threads_;
  int64_t block_rows_;
  int64_t pitch_;  ///< Floats from one query's scores to the next query's.
};

}  // namespace

std::optional<Step> batched_step(const Task& task, const Lowering& lowering) {
  const MatrixProduct* product = batched_product(task);
  if (product == nullptr || product->alpha != 1) return std::nullopt;
  const Multiplier b(*product, *lowering.kernels.products_for(Element::float32), lowering.kernels);
  const auto run = [b, work = *product](const Frame& frame) {
    frame.team.for_each(work.batch.count() * b.method().panels(), [&](int64_t part, int worker) {
      const auto at = work.batch.at(part / b.method().panels());
      const int64_t panel = part % b.method().panels();
      b.pack(frame.in(1) + at[1], {panel, panel + 1}, frame.scratch<float>(worker));
      b.multiply(source(frame.in(0) + at[0], work.a.row), work.rows, {panel, panel + 1},
                 frame.scratch<float>(worker),
                 {target(frame.out() + at[2], work.columns), {}, work.activation});
    });
  };
  return Step{"batched", run, b.method().panel_size() * float_bytes};
}

std::optional<Step> attention_step(Chain chain, const Lowering& lowering) {
  const std::optional<float> factor = chain.size() > 1 ? positive_factor(chain[1]) : std::nullopt;
  const std::size_t last = factor ? 3 : 2;
  if (chain.size() <= last) return std::nullopt;
  const MatrixProduct* scores = batched_product(chain[0]);
  const auto* softmax = std::get_if<Softmax>(&chain[last - 1].work);
  const MatrixProduct* mix = batched_product(chain[last]);
  if (scores == nullptr || softmax == nullptr || mix == nullptr || softmax->logarithm ||
      mix->alpha != 1 || softmax->inner != 1 || softmax->length != scores->columns ||
      mix->rows != scores->rows || mix->depth != scores->columns ||
      mix->batch.count() != scores->batch.count() ||
      scores->activation.kind != Activation::Kind::none ||
      mix->activation.kind != Activation::Kind::none) {
    return std::nullopt;
  }
  const AttentionRun run(*scores, scores->alpha * factor.value_or(1), *mix, chained_input(last, 1),
                         lowering);
  return Step{"attention", run, run.scratch_bytes(), last + 1, run.products()};
}

}  // namespace infer::cpu
