// The operators that the passes write for tensors whose types are quantised.
#include "engine/ops/families.h"
#include "engine/ops/reals.h"

namespace infer::ops {

std::optional<Binding> integer_weights(const Call& call) {
  const auto* outputs_axis = find_attribute<int64_t>(call.node.attributes, "outputs_axis");
  const auto is_known = [&](ValueId input) {
    return input == no_value || call.graph.constant(input) != nullptr;
  };
  const DataType element = call.type().element;
  if (outputs_axis == nullptr || *outputs_axis >= call.rank() || element_size(element) != 1 ||
      call.type().count() == 0 || !std::ranges::all_of(call.node.inputs, is_known)) {
    return std::nullopt;
  }
  const double middle = element == DataType::uint8 ? 128 : 0;
  const std::vector<double> scales = call.numbers(1);
  const std::vector<double> zeros = call.has(2) ? call.numbers(2) : std::vector{0.0};
  const bool is_symmetric = std::ranges::count(zeros, middle) == std::ssize(zeros);
  if ((!is_symmetric && !call.node.flag("any_zero_point")) ||
      (scales.size() > 1 && call.axis(1) != *outputs_axis)) {
    return std::nullopt;
  }

  AxisScales along{*outputs_axis, {scales.begin(), scales.end()}};
  along.values.resize(call.shape()[along.axis], along.values[0]);
  for (std::size_t i = 0; !is_symmetric && i < along.values.size(); ++i)
    along.zeros.push_back(static_cast<float>(zeros[i % zeros.size()] - middle));
  const TensorType type{.element = DataType::int8, .shape = call.shape(), .scales = along};
  return Binding{{type},
                 element == DataType::int8 ? Work(View{}) : Plain{},
                 [count = type.count(), flip = static_cast<int>(middle)](const Operands& data) {
                   std::transform(data.in<std::uint8_t>(), data.in<std::uint8_t>() + count,
                                  data.out<std::uint8_t>(), [=](int byte) { return byte ^ flip; });
                 }};
}

Binding convert_reals(const Call& call) {
  const TensorType output = call.real_output(call.real_shape());
  const Conversion work{output.count()};
  return {
      {output}, work, [work, from = Reals(call.type()), to = Reals(output)](const Operands& data) {
        for (int64_t i = 0; i < work.count; ++i) {
          to.store(data.outputs[0], i, from.load(data.inputs[0], i));
        }
      }};
}

Binding look_up(const Call& call) {
  const Lookup work{call.type().count()};
  return {{call.real_output(call.shape())}, work, [work](const Operands& data) {
            for (int64_t i = 0; i < work.count; ++i) {
              data.out<std::uint8_t>()[i] = data.in<std::uint8_t>(1)[data.in<std::uint8_t>()[i]];
            }
          }};
}

}  // namespace infer::ops
