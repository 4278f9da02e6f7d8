#include "engine/ops/recurrence.h"

#include "engine/ops/families.h"

namespace infer::ops {
namespace {

struct PlainRecurrenceMath {
  const Recurrence& work;
  const Operands& data;

  void multiply(const float* states, Range columns, float* sums) const {
    const float* bias = data.in(bias_input);
    for (int64_t row = 0; row < work.batch; ++row, states += work.size, sums += work.width()) {
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        const float* weights = data.in(weights_input) + column * work.size;
        double sum = bias != nullptr ? bias[column] : 0;
        for (int64_t i = 0; i < work.size; ++i) sum += double{states[i]} * weights[i];
        sums[column] = static_cast<float>(sum);
      }
    }
  }

  static void activate(const Activation& activation, int64_t count, float* values) {
    for (float& value : std::span(values, count)) value = ops::activate(activation, value);
  }
};

}  // namespace

Binding recurrence(const Call& call) {
  const Shape& inputs = call.float_shape();
  require(inputs.size() == 3 && call.rank(weights_input) == 2, "the input must have three axes");
  Recurrence work{.cell = static_cast<Recurrence::Cell>(call.node.attribute<int64_t>("gates", 1)),
                  .steps = inputs[0],
                  .batch = inputs[1],
                  .size = call.shape(weights_input)[1],
                  .is_reversed = call.node.flag("reverse"),
                  .resets_after_product = call.node.flag("linear_before_reset"),
                  .clip = call.node.attribute("clip", 0.0F)};
  const auto activations = call.node.attribute("activations", std::vector<float>{});
  for (std::size_t i = 0; i < activations.size() / 3; ++i) {
    work.activations.at(i) = {static_cast<Activation::Kind>(activations[3 * i]),
                              activations[3 * i + 1], activations[3 * i + 2]};
  }

  const TensorType state{DataType::float32, {work.batch, work.size}};
  const auto expect = [&](std::size_t input, std::string_view name, const TensorType& type) {
    if (!call.has(input) || call.type(input) == type) return;
    require(false, "{} must be {} for each direction, not {}", name, type.text(),
            call.type(input).text());
  };
  require(work.size > 0 && inputs[2] == work.width(), "W does not fit a state of {}", work.size);
  expect(weights_input, "R", {DataType::float32, {work.width(), work.size}});
  expect(bias_input, "each half of B", {DataType::float32, {work.width()}});
  expect(Recurrence::lengths_input, "sequence_lens", {DataType::int32, {work.batch}});
  expect(Recurrence::first_state_input, "initial_h", state);
  expect(Recurrence::first_cell_input, "initial_c", state);
  expect(Recurrence::peepholes_input, "P", {DataType::float32, {3 * work.size}});
  return {{{DataType::float32, {work.steps, work.batch, work.size}},
           state,
           state,
           {DataType::float32, {work.batch, 2 * work.width() + work.size}}},
          work,
          [work](const Operands& data) {
            const PlainRecurrenceMath math{work, data};
            RecurrenceRun(work, data, math).run();
          }};
}

}  // namespace infer::ops
