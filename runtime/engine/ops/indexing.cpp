// Operators that take positions from a tensor, which may be computed at run time.
#include <algorithm>

#include "engine/ops/axes.h"
#include "engine/ops/elements.h"
#include "engine/ops/families.h"

namespace infer::ops {
namespace {

/// Reads the second input, and throws for a position that is outside its axis.
class Positions {
 public:
  explicit Positions(const Call& call)
      : are_wide_(call.type(1).element == DataType::int64),
        // Whoever folds a node names it, and nobody does at run time.
        subject_(call.graph.constant(call.node.inputs[1]) != nullptr ? ""
                                                                     : call.node.title() + ": ") {
    require(call.type(1).element == DataType::int32 || call.type(1).element == DataType::int64,
            "input 1 must hold integers");
  }

  [[nodiscard]] int64_t at(const void* array, int64_t index, int64_t length) const {
    const int64_t position = are_wide_ ? static_cast<const int64_t*>(array)[index]
                                       : static_cast<const std::int32_t*>(array)[index];
    if (position < -length || position >= length) refuse_position(position, length);
    return position < 0 ? position + length : position;
  }

 private:
  [[noreturn]] void refuse_position(int64_t position, int64_t length) const {
    fail(subject_.empty() ? ErrorCode::bad_model : ErrorCode::bad_input,
         "{}index {} is outside an axis of {}", subject_, position, length);
  }

  bool are_wide_;
  std::string subject_;
};

/// The second input as tuples along its last axis. Each picks a slice of the first input.
struct Tuples {
  Positions positions;
  Shape dims;   ///< Of the axes that a tuple indexes.
  Shape shape;  ///< Of all the slices together.
  int64_t count;
  int64_t count_in_batch;
  int64_t slice_bytes;

  static Tuples of(const Call& call, int64_t batch_axes) {
    const Shape& data = call.shape();
    const Shape& indices = call.shape(1);
    require(batch_axes >= 0 && batch_axes < call.rank(1) &&
                batch_axes + indices.back() <= call.rank() &&
                std::equal(data.begin(), data.begin() + batch_axes, indices.begin()),
            "indices {} do not fit data {}", shape_text(indices), shape_text(data));
    const int64_t end = batch_axes + indices.back();
    Shape shape(indices.begin(), indices.end() - 1);
    shape.insert(shape.end(), data.begin() + end, data.end());
    return {Positions(call),
            {data.begin() + batch_axes, data.begin() + end},
            shape,
            element_count(shape) > 0 ? count_between(indices, 0, call.rank(1) - 1) : 0,
            count_between(indices, batch_axes, call.rank(1) - 1),
            count_between(data, end, call.rank()) * element_size(call.type().element)};
  }

  [[nodiscard]] int64_t byte_offset(const Operands& data, int64_t tuple) const {
    int64_t slice = tuple / count_in_batch;
    int64_t index = tuple * std::ssize(dims);
    for (const int64_t dim : dims) slice = slice * dim + positions.at(data.inputs[1], index++, dim);
    return slice * slice_bytes;
  }
};

/// The second input as a position along one axis for each of its elements.
struct Picks {
  Positions positions;
  StridedLoop<2> loop;  ///< Offsets into the data, but for that axis, and into the positions.
  int64_t length;
  int64_t stride;

  static Picks of(const Call& call) {
    const int64_t axis = call.axis(0);
    const Shape& shape = call.shape(1);
    require(call.rank(1) == call.rank() &&
                std::ranges::equal(with_dimension(shape, axis, 0), call.shape(), std::less_equal{}),
            "indices {} do not fit data {}", shape_text(shape), shape_text(call.shape()));
    const Shape strides = dense_strides(call.shape());
    return {Positions(call),
            {shape, {with_dimension(strides, axis, 0), dense_strides(shape)}},
            call.shape()[axis],
            strides[axis]};
  }

  /// Calls `visit` with the offset that each position picks in the data, and its own.
  template <typename Visit>
  void for_each(const Operands& data, const Visit& visit) const {
    loop.for_each([&](const auto& at) {
      visit(at[0] + positions.at(data.inputs[1], at[1], length) * stride, at[1]);
    });
  }
};

/// Combines an element of the updates with one of the output, as a scatter's "reduction" says.
using Merge = std::function<void(const Operands& data, int64_t output, int64_t update)>;

/// Empty if the update simply replaces the element.
Merge merge_of(const Call& call) {
  const auto name = call.node.attribute<std::string>("reduction", "none");
  if (name == "none") return {};
  return visit_wide(call.type().element, [&]<typename T>(Elements<T> elements) -> Merge {
    T (*combine)(T, T) = nullptr;
    if (name == "add") combine = plus;
    if (name == "mul") combine = times;
    if (name == "max") combine = larger<T>;
    if (name == "min") combine = smaller<T>;
    if (combine == nullptr) refuse("the reduction '{}'", name);
    return [=](const Operands& data, int64_t output, int64_t update) {
      elements.store(
          data.outputs[0], output,
          combine(elements.load(data.outputs[0], output), elements.load(data.inputs[2], update)));
    };
  });
}

/// One copy for each of a few constant positions, which any back end can do.
Rearrangement copies_of_slices(const Call& call, int64_t axis) {
  const Shape& input = call.shape();
  const int64_t count = call.type(1).count();
  const Positions positions(call);
  const Shape from = dense_strides(input);
  const Shape to = dense_strides(with_dimension(input, axis, count));
  Rearrangement work;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t position = positions.at(call.constant(1).bytes().data(), i, input[axis]);
    work.copies.push_back(
        {{with_dimension(input, axis, 1), {from, to}, {position * from[axis], i * to[axis]}}});
  }
  return work;
}

}  // namespace

Binding gather(const Call& call) {
  constexpr int64_t most_copies = 256;
  const Shape& input = call.shape();
  const int64_t axis = call.axis(0);
  Shape output(input.begin(), input.begin() + axis);
  output.insert(output.end(), call.shape(1).begin(), call.shape(1).end());
  output.insert(output.end(), input.begin() + axis + 1, input.end());
  const int64_t count = call.type(1).count();
  const auto is_constant = [&](std::size_t i) { return call.graph.constant(call.node.inputs[i]); };
  if (is_constant(1) && !is_constant(0) && count <= most_copies) {
    return rearrange(call, {output}, copies_of_slices(call, axis));
  }

  const int64_t slices = element_count(output) > 0 ? count_between(input, 0, axis) * count : 0;
  const int64_t size =
      count_between(input, axis + 1, call.rank()) * element_size(call.type().element);
  return {
      {{call.type().element, output}},
      Plain{},
      [=, positions = Positions(call), length = input[axis]](const Operands& data) {
        for (int64_t i = 0; i < slices; ++i) {
          const int64_t from = i / count * length + positions.at(data.inputs[1], i % count, length);
          std::copy_n(data.in<std::byte>() + from * size, size, data.out<std::byte>() + i * size);
        }
      }};
}

Binding gather_elements(const Call& call) {
  const auto evaluation = [picks = Picks::of(call)]<typename T>(T) -> Evaluation {
    return [picks](const Operands& data) {
      picks.for_each(data,
                     [&](int64_t from, int64_t to) { data.out<T>()[to] = data.in<T>()[from]; });
    };
  };
  const DataType element = call.type().element;
  return {{{element, call.shape(1)}}, Plain{}, visit_element(element, evaluation)};
}

Binding scatter_elements(const Call& call) {
  require(call.type(2) == TensorType{call.type().element, call.shape(1)},
          "the updates must have the data's type and the shape {}", shape_text(call.shape(1)));
  const auto evaluation = [&]<typename T>(T) -> Evaluation {
    return [picks = Picks::of(call), merge = merge_of(call),
            count = call.type().count()](const Operands& data) {
      T* output = data.out<T>();
      std::copy_n(data.in<T>(), count, output);
      if (merge)
        return picks.for_each(data, [&](int64_t to, int64_t from) { merge(data, to, from); });
      picks.for_each(data, [=, updates = data.in<T>(2)](int64_t to, int64_t from) {
        output[to] = updates[from];
      });
    };
  };
  return {{call.type()}, Plain{}, visit_element(call.type().element, evaluation)};
}

Binding gather_nd(const Call& call) {
  const Tuples tuples = Tuples::of(call, call.node.attribute<int64_t>("batch_dims", 0));
  return {{{call.type().element, tuples.shape}}, Plain{}, [tuples](const Operands& data) {
            for (int64_t i = 0; i < tuples.count; ++i) {
              std::copy_n(data.in<std::byte>() + tuples.byte_offset(data, i), tuples.slice_bytes,
                          data.out<std::byte>() + i * tuples.slice_bytes);
            }
          }};
}

Binding scatter_nd(const Call& call) {
  const Tuples tuples = Tuples::of(call, 0);
  require(call.type(2) == TensorType{call.type().element, tuples.shape},
          "the updates must have the data's type and the shape {}", shape_text(tuples.shape));
  const auto evaluate = [tuples, merge = merge_of(call), bytes = call.type().bytes(),
                         size = element_size(call.type().element)](const Operands& data) {
    std::copy_n(data.in<std::byte>(), bytes, data.out<std::byte>());
    for (int64_t i = 0; i < tuples.count; ++i) {
      const int64_t from = i * tuples.slice_bytes;
      const int64_t to = tuples.byte_offset(data, i);
      if (!merge)
        std::copy_n(data.in<std::byte>(2) + from, tuples.slice_bytes, data.out<std::byte>() + to);
      for (int64_t at = 0; merge && at < tuples.slice_bytes; at += size)
        merge(data, (to + at) / size, (from + at) / size);
    }
  };
  return {{call.type()}, Plain{}, evaluate};
}

}  // namespace infer::ops
