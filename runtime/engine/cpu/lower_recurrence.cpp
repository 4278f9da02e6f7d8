// Recurrent layers: a small product for each step, on packed weights or on Eigen.
#include "engine/cpu/general.h"
#include "engine/cpu/tuned.h"
#include "engine/ops/recurrence.h"

namespace infer::cpu {
namespace {

struct VectorActivations {
  const GeneralKernels& kernels;

  void activate(const Activation& activation, int64_t count, float* values) const {
    kernels.activate(activation, count, values, values);
  }
};

struct EigenRecurrenceMath : VectorActivations {
  const Recurrence& work;
  const Frame& frame;

  void multiply(const float* states, Range columns, float* sums) const {
    constexpr float zero = 0;
    const float* bias = frame.in(bias_input);
    const int64_t count = columns.end - columns.begin;
    const Matrix<float> to{sums + columns.begin, {work.width(), 1}};
    kernels.copy(work.batch, count,
                 bias != nullptr ? Matrix<const float>{bias + columns.begin, {0, 1}}
                                 : Matrix<const float>{&zero, {0, 0}},
                 to);
    kernels.multiply_add(work.batch, count, work.size, 1, {states, {work.size, 1}},
                         {frame.in(weights_input) + columns.begin * work.size, {1, work.size}}, to);
  }
};

/// The weights are read once a step, and often outgrow a core's cache. So each thread keeps its
/// share of them, and walks that share back and forth: what it read last is what it reads next.
struct PackedRecurrenceMath : VectorActivations {
  /// The product for a single row takes this many panels at once.
  static constexpr int64_t panels_a_call = 3;

  const Recurrence& work;
  const PackedFilter& filter;
  Team& team;
  int64_t parts;
  bool goes_back = false;

  void multiply(const float* states, Range columns, float* sums) {
    const Method& method = filter.method();
    const int64_t first = columns.begin / method.panel_width * method.panel_width;
    const int64_t width = panels_a_call * method.panel_width;
    team.for_each(parts, [&](int64_t part, int /*worker*/) {
      const Range calls = share(divide_up(columns.end - first, width), parts, part);
      for (int64_t i = calls.begin; i < calls.end; ++i) {
        const int64_t column = first + (goes_back ? calls.begin + calls.end - 1 - i : i) * width;
        method.products->product({.pixels = work.batch,
                                  .channels = std::min(width, columns.end - column),
                                  .input = source(states, work.size),
                                  .run_length = method.rows(),
                                  .panels = filter.panels(column / method.panel_width),
                                  .epilogue = {target(sums + column, work.width())}});
      }
    });
    goes_back = !goes_back;
  }
};

}  // namespace

Step general_step(const Recurrence& work, const Lowering& lowering) {
  return {"eigen", [work, &kernels = lowering.kernels.general](const Frame& frame) {
            const EigenRecurrenceMath math{{kernels}, work, frame};
            RecurrenceRun(work, frame, math).run();
          }};
}

std::optional<Step> recurrence_step(const Task& task, const Lowering& lowering) {
  const auto* work = std::get_if<Recurrence>(&task.work);
  if (work == nullptr || !can_pack(task)) return std::nullopt;
  const ProductKernels* products = lowering.kernels.products_for(Element::float32);
  const Method method{{.outputs = work->width(), .inputs = work->size, .output_stride = work->size},
                      products,
                      products->tile_channels};
  const int64_t cost = work->batch * work->size * work->width() / lowering.kernels.tuned.lanes;
  const auto run = [work = *work, &kernels = lowering.kernels.general,
                    parts = lowering.parts(lowering.threads, cost),
                    filter = lowering.filters.pack(*task.constant(weights_input),
                                                   task.constant(bias_input),
                                                   method)](const Frame& frame) {
    PackedRecurrenceMath math{{kernels}, work, *filter, frame.team, parts};
    RecurrenceRun(work, frame, math).run();
  };
  return Step{.kernel = "recurrent", .run = run, .products = products};
}

}  // namespace infer::cpu
