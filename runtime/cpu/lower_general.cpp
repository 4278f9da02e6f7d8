#include "cpu/general_windows.h"
#include "cpu/step.h"

namespace infer::cpu {
namespace {

template <typename T>
Matrix<T> submatrix(T* data, MatrixStrides strides, int64_t row, int64_t column) {
  return {data + row * strides.row + column * strides.column, strides};
}

/// Copies the given steps of `loop`: whole rows together where it can, since they may be short.
void copy_steps(const GeneralKernels& kernels, const StridedLoop<2>& loop, Range steps,
                const float* input, float* output) {
  constexpr int64_t cached_elements = 4096;
  const auto& dimensions = loop.dimensions();
  const auto& row = loop.row();
  const auto across =
      dimensions.size() > 1 ? dimensions[dimensions.size() - 2] : StridedLoop<2>::Dimension{};
  for (int64_t index = steps.begin; index < steps.end;) {
    const int64_t columns = std::min(row.length - index % row.length, steps.end - index);
    const int64_t rows =
        columns < row.length
            ? 1
            : std::min({across.length - index / row.length % across.length,
                        (steps.end - index) / row.length, divide_up(cached_elements, row.length)});
    const auto [from, to] = loop.at(index);
    kernels.copy(rows, columns, {input + from, {across.strides[0], row.strides[0]}},
                 {output + to, {across.strides[1], row.strides[1]}});
    index += rows * columns;
  }
}

/// One overload for each kind of work.
class GeneralLowering {
 public:
  GeneralLowering(const Task& task, const Lowering& lowering)
      : task_(task), lowering_(lowering), kernels_(lowering.kernels.general) {}

  Step operator()(const Plain& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const View& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const Normalization& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const LocalResponse& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const Resampling& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const Widening& /*work*/) const { return {"plain", task_.evaluate}; }
  Step operator()(const Convolution& work) const { return general_convolution(work, kernels_); }
  Step operator()(const Pooling& work) const { return general_pooling(work, kernels_); }

  Step operator()(const MatrixProduct& work) const {
    constexpr int64_t side = 96;
    const int64_t down = divide_up(work.rows, side);
    const int64_t across = divide_up(work.columns, side);
    return {"eigen", [=, &kernels = kernels_](const Frame& frame) {
              frame.team.for_each(work.batch.count() * down * across, [&](int64_t index, int) {
                multiply_block(kernels, work, frame, index / across / down,
                               share(work.rows, down, index / across % down),
                               share(work.columns, across, index % across));
              });
            }};
  }

  Step operator()(const Mapping& work) const {
    return in_parts(work.count, 1, [work, &kernels = kernels_](const Frame& frame, Range range) {
      kernels.activate(work.activation, range.end - range.begin, frame.in() + range.begin,
                       frame.out() + range.begin);
    });
  }

  Step operator()(const Arithmetic& work) const {
    return in_parts(work.loop.count(), 1,
                    [work, &kernels = kernels_](const Frame& frame, Range range) {
                      const auto& strides = work.loop.row().strides;
                      work.loop.for_each_run(range, [&](const auto& at, int64_t length) {
                        float* output = frame.out() + at[2];
                        kernels.combine(work.operation, length, {frame.in(0) + at[0], strides[0]},
                                        {frame.in(1) + at[1], strides[1]}, output);
                        kernels.activate(work.activation, length, output, output);
                      });
                    });
  }

  Step operator()(const Softmax& work) const {
    return in_parts(work.outer * work.inner, work.length,
                    [work, &kernels = kernels_](const Frame& frame, Range lines) {
                      for (int64_t line = lines.begin; line < lines.end; ++line) {
                        const int64_t start =
                            line / work.inner * work.length * work.inner + line % work.inner;
                        kernels.softmax(work.length, frame.in() + start, frame.out() + start,
                                        work.inner, work.logarithm);
                      }
                    });
  }

  Step operator()(const Reduction& work) const {
    return {
        "eigen", [work, &kernels = kernels_](const Frame& frame) {
          std::fill_n(frame.out(), work.outputs, 0.0F);
          work.loop.for_each_run({0, work.loop.count()}, [&](const auto& at, int64_t length) {
            const float* input = frame.in() + at[0];
            float* sums = frame.out() + at[1];
            if (work.loop.row().strides[1] == 0) {
              *sums += kernels.sum(length, input);
            } else {
              kernels.combine(Operation::add, length, {sums}, {input}, sums);
            }
          });
          const auto terms = static_cast<float>(work.terms);
          kernels.combine(Operation::divide, work.outputs, {frame.out()}, {&terms, 0}, frame.out());
        }};
  }

  Step operator()(const Rearrangement& work) const {
    std::vector<int64_t> parts;
    parts.reserve(work.copies.size());
    for (const auto& copy : work.copies) {
      parts.push_back(lowering_.parts(copy.loop.count(), copy.loop.count() / 2));
    }
    return {"eigen", [=, &kernels = kernels_](const Frame& frame) {
              if (work.fill)
                std::fill_n(frame.out(), work.fill_count, work.fill->values<float>()[0]);
              for (std::size_t i = 0; i < parts.size(); ++i) {
                const Rearrangement::Copy& copy = work.copies[i];
                frame.team.for_each(parts[i], [&](int64_t part, int /*worker*/) {
                  copy_steps(kernels, copy.loop, share(copy.loop.count(), parts[i], part),
                             frame.in(copy.input), frame.out(copy.output));
                });
              }
            }};
  }

 private:
  /// A step that calls `body(frame, range)` on shares of `count` items of `size` floats each.
  template <typename Body>
  [[nodiscard]] Step in_parts(int64_t count, int64_t size, Body body) const {
    const int64_t parts = lowering_.parts(count, count * size / 2);
    return {"eigen", [=](const Frame& frame) {
              frame.team.for_each(parts, [&](int64_t part, int /*worker*/) {
                body(frame, share(count, parts, part));
              });
            }};
  }

  static void multiply_block(const GeneralKernels& kernels, const MatrixProduct& work,
                             const Frame& frame, int64_t matrix, Range rows, Range columns) {
    const auto [a, b, c] = work.batch.at(matrix);
    const int64_t height = rows.end - rows.begin;
    const int64_t width = columns.end - columns.begin;
    const Matrix<float> output =
        submatrix(frame.out() + c, {work.columns, 1}, rows.begin, columns.begin);
    for (int64_t i = 0; i < height; ++i) {
      float* row = output.data + i * work.columns;
      std::fill_n(row, width, 0.0F);
      if (const float* bias = frame.in(bias_input)) {
        kernels.combine(
            Operation::multiply, width, {&work.beta, 0},
            {submatrix(bias, work.bias, rows.begin + i, columns.begin).data, work.bias.column},
            row);
      }
    }
    kernels.multiply_add(height, width, work.depth, work.alpha,
                         submatrix(frame.in(0) + a, work.a, rows.begin, 0),
                         submatrix(frame.in(1) + b, work.b, 0, columns.begin), output);
    for (int64_t i = 0; i < height; ++i) {
      float* row = output.data + i * work.columns;
      kernels.activate(work.activation, width, row, row);
    }
  }

  const Task& task_;
  const Lowering& lowering_;
  const GeneralKernels& kernels_;
};

}  // namespace

Step lower_general(const Task& task, const Lowering& lowering) {
  return std::visit(GeneralLowering(task, lowering), task.work);
}

}  // namespace infer::cpu
