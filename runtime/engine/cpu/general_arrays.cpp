// Work that walks through arrays: element by element, reducing, or moving.
#include <limits>

#include "engine/cpu/general.h"

namespace infer::cpu {
namespace {

/// The strides of operand `index` over the two innermost axes of `loop`.
template <std::size_t N>
MatrixStrides block_strides(const StridedLoop<N>& loop, std::size_t index) {
  const auto& axes = loop.dimensions();
  return {axes.size() > 1 ? axes[axes.size() - 2].strides[index] : 0, loop.row().strides[index]};
}

/// Calls `visit(offsets, rows, columns)` on blocks of the two innermost axes that cover `steps`.
/// Rows go together since they may be short, but only as many as stay in L1.
template <std::size_t N, typename Visit>
void for_each_block(const StridedLoop<N>& loop, Range steps, const Visit& visit) {
  constexpr int64_t cached_elements = 4096;
  constexpr int64_t rows_of_a_transpose = 16;  // So that it uses whole cache lines.
  const auto& axes = loop.dimensions();
  const int64_t width = loop.row().length;
  const int64_t height = axes.size() > 1 ? axes[axes.size() - 2].length : 1;
  const int64_t most_rows = loop.row().strides[0] > 1
                                ? round_up(divide_up(cached_elements, width), rows_of_a_transpose)
                                : divide_up(cached_elements, width);
  for (int64_t index = steps.begin; index < steps.end;) {
    const int64_t columns = std::min(width - index % width, steps.end - index);
    const int64_t rows =
        columns < width
            ? 1
            : std::min({height - index / width % height, (steps.end - index) / width, most_rows});
    visit(loop.at(index), rows, columns);
    index += rows * columns;
  }
}

/// How a reduction treats its terms.
struct Folding {
  Fold fold;
  Operation join;
  float start;
};

Folding folding_of(Reduction::Kind kind) {
  constexpr float infinity = std::numeric_limits<float>::infinity();
  switch (kind) {
    case Reduction::Kind::maximum: return {Fold::maximum, Operation::maximum, -infinity};
    case Reduction::Kind::minimum: return {Fold::minimum, Operation::minimum, infinity};
    case Reduction::Kind::euclidean_norm: return {Fold::sum_of_squares, Operation::add, 0};
    default: return {Fold::sum, Operation::add, 0};
  }
}

/// Computes the `outputs` that these `steps` of the loop, and no others, lead to.
void reduce(const GeneralKernels& kernels, const Reduction& work, const Frame& frame, Range steps,
            Range outputs) {
  const Folding folding = folding_of(work.kind);
  float* results = frame.out() + outputs.begin;
  const int64_t count = outputs.end - outputs.begin;
  std::fill_n(results, count, folding.start);
  work.loop.for_each_run(steps, [&](const auto& at, int64_t length) {
    const float* terms = frame.in() + at[0];
    float* partial = frame.out() + at[1];
    if (work.loop.row().strides[1] == 0) {
      const float folded = kernels.reduce(folding.fold, length, terms);
      kernels.combine(folding.join, 1, 1, {partial, {}}, {&folded, {}}, partial);
    } else if (folding.fold == Fold::sum_of_squares) {
      kernels.accumulate(length, terms, {terms}, partial);
    } else {
      kernels.combine(folding.join, 1, length, {partial, {0, 1}}, {terms, {0, 1}}, partial);
    }
  });
  if (work.kind == Reduction::Kind::mean) {
    const auto terms = static_cast<float>(work.terms);
    kernels.combine(Operation::divide, 1, count, {results, {0, 1}}, {&terms, {}}, results);
  } else if (work.kind == Reduction::Kind::euclidean_norm) {
    kernels.activate({Activation::Kind::sqrt}, count, results, results);
  }
}

}  // namespace

Step general_step(const Mapping& work, const Lowering& lowering) {
  return in_parts(lowering, work.count, 1,
                  [work](const GeneralKernels& kernels, const Frame& frame, Range range, int) {
                    kernels.activate(work.activation, range.end - range.begin,
                                     frame.in() + range.begin, frame.out() + range.begin);
                  });
}

Step general_step(const Widening& work, const Lowering& lowering) {
  return in_parts(lowering, work.count, 1,
                  [](const GeneralKernels& kernels, const Frame& frame, Range range, int) {
                    kernels.widen(range.end - range.begin, frame.in<std::uint8_t>() + range.begin,
                                  frame.out() + range.begin);
                  });
}

Step general_step(const Arithmetic& work, const Lowering& lowering) {
  const auto body = [work, a = block_strides(work.loop, 0), b = block_strides(work.loop, 1)](
                        const GeneralKernels& kernels, const Frame& frame, Range steps, int) {
    for_each_block(work.loop, steps, [&](const auto& at, int64_t rows, int64_t columns) {
      float* output = frame.out() + at[2];
      kernels.combine(work.operation, rows, columns, {frame.in(0) + at[0], a},
                      {frame.in(1) + at[1], b}, output);
      kernels.activate(work.activation, rows * columns, output, output);
    });
  };
  return in_parts(lowering, work.loop.count(), 1, body);
}

// Threads share the outermost axis, unless it is reduced.
Step general_step(const Reduction& work, const Lowering& lowering) {
  const auto& outermost = work.loop.dimensions().front();
  const int64_t slices = outermost.strides[1] != 0 ? outermost.length : 1;
  const int64_t steps = work.loop.count() / slices;
  const int64_t outputs = work.outputs / slices;
  return in_parts(lowering, slices, steps,
                  [=](const GeneralKernels& kernels, const Frame& frame, Range range, int) {
                    reduce(kernels, work, frame, {range.begin * steps, range.end * steps},
                           {range.begin * outputs, range.end * outputs});
                  });
}

Step general_step(const Rearrangement& work, const Lowering& lowering) {
  std::vector<int64_t> parts;
  parts.reserve(work.copies.size());
  for (const auto& copy : work.copies) {
    parts.push_back(lowering.parts(copy.loop.count(), copy.loop.count() / 2));
  }
  const auto run = [=, &kernels = lowering.kernels.general](const Frame& frame) {
    if (work.fill) std::fill_n(frame.out(), work.fill_count, work.fill->values<float>()[0]);
    for (std::size_t i = 0; i < parts.size(); ++i) {
      const Rearrangement::Copy& copy = work.copies[i];
      const MatrixStrides from = block_strides(copy.loop, 0);
      const MatrixStrides to = block_strides(copy.loop, 1);
      frame.team.for_each(parts[i], [&](int64_t part, int /*worker*/) {
        for_each_block(copy.loop, share(copy.loop.count(), parts[i], part),
                       [&](const auto& at, int64_t rows, int64_t columns) {
                         kernels.copy(rows, columns, {frame.in(copy.input) + at[0], from},
                                      {frame.out(copy.output) + at[1], to});
                       });
      });
    }
  };
  return {"eigen", run};
}

}  // namespace infer::cpu
