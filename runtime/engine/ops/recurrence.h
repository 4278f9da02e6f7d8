// The walk of a recurrent layer through its steps, which every implementation shares.
#pragma once

#include <algorithm>

#include "engine/ops/operator.h"

namespace infer {

/// Runs a Recurrence on the operands that work.h lists. `Math` has two functions:
///
///   multiply(states, columns, sums)   `states * R' + bias` for the whole batch. A row of `sums` is
///                                     work.width() long, and only `columns` of it are needed.
///   activate(activation, count, values)   in place
template <typename Math>
class RecurrenceRun {
 public:
  RecurrenceRun(const Recurrence& work, const Operands& data, Math& math)
      : work_(work), data_(data), math_(math) {}

  void run() const {
    start(data_.in(Recurrence::first_state_input), states_);
    start(data_.in(Recurrence::first_cell_input), cells_);
    const auto* lengths = data_.in<std::int32_t>(Recurrence::lengths_input);
    for (int64_t i = 0; i < work_.steps; ++i) {
      const int64_t step = work_.is_reversed ? work_.steps - 1 - i : i;
      const float* inputs = data_.in() + step * work_.batch * width_;
      multiply(inputs);
      for (int64_t row = 0; row < work_.batch; ++row) {
        float* output = data_.out() + (step * work_.batch + row) * size_;
        if (lengths != nullptr && step >= lengths[row]) {
          std::fill_n(output, size_, 0.0F);
          continue;
        }
        advance(row, inputs + row * width_);
        std::copy_n(states_ + row * size_, size_, output);
      }
    }
  }

 private:
  using Cell = Recurrence::Cell;

  void start(const float* given, float* to) const {
    const int64_t count = work_.batch * size_;
    given != nullptr ? std::copy_n(given, count, to) : std::fill_n(to, count, 0.0F);
  }

  /// Adds `inputs` to `sums`, and makes gates of those.
  void open(const Activation& activation, int64_t count, const float* inputs, float* sums) const {
    for (int64_t i = 0; i < count; ++i) sums[i] += inputs[i];
    if (work_.clip > 0)
      math_.activate({Activation::Kind::clip, -work_.clip, work_.clip}, count, sums);
    math_.activate(activation, count, sums);
  }

  /// Fills the sums of one step. A GRU's first two gates are opened here, since its third product
  /// may need the second.
  void multiply(const float* inputs) const {
    const bool resets_first = work_.cell == Cell::gru && !work_.resets_after_product;
    math_.multiply(states_, {0, resets_first ? 2 * size_ : width_}, sums_);
    if (work_.cell != Cell::gru) return;
    float* reset_states = sums_ + work_.batch * width_;
    float* later_sums = reset_states + work_.batch * size_;
    for (int64_t row = 0; row < work_.batch; ++row) {
      float* gates = sums_ + row * width_;
      open(work_.activations[0], 2 * size_, inputs + row * width_, gates);
      const float* from = resets_first ? states_ + row * size_ : gates + 2 * size_;
      float* to = resets_first ? reset_states + row * size_ : gates + 2 * size_;
      for (int64_t i = 0; i < size_; ++i) to[i] = from[i] * gates[size_ + i];
    }
    if (!resets_first) return;
    math_.multiply(reset_states, {2 * size_, width_}, later_sums);
    for (int64_t at = 2 * size_; at < work_.batch * width_; at += width_)
      std::copy_n(later_sums + at, size_, sums_ + at);
  }

  void advance(int64_t row, const float* inputs) const {
    float* sums = sums_ + row * width_;
    float* state = states_ + row * size_;
    if (work_.cell == Cell::lstm) return advance_lstm(inputs, sums, state, cells_ + row * size_);
    if (work_.cell == Cell::simple) {
      open(work_.activations[0], size_, inputs, sums);
      std::copy_n(sums, size_, state);
      return;
    }
    float* candidate = sums + 2 * size_;
    open(work_.activations[1], size_, inputs + 2 * size_, candidate);
    for (int64_t i = 0; i < size_; ++i)
      state[i] = (1 - sums[i]) * candidate[i] + sums[i] * state[i];
  }

  void advance_lstm(const float* inputs, float* sums, float* state, float* cell) const {
    enum Gate : std::uint8_t { in, out, forget, candidate };
    const float* peepholes = data_.in(Recurrence::peepholes_input);
    const auto gate = [&](Gate which, const Activation& activation) {
      float* values = sums + which * size_;
      if (peepholes != nullptr && which != candidate) {
        for (int64_t i = 0; i < size_; ++i) values[i] += peepholes[which * size_ + i] * cell[i];
      }
      open(activation, size_, inputs + which * size_, values);
      return values;
    };
    const float* added = gate(in, work_.activations[0]);
    const float* kept = gate(forget, work_.activations[0]);
    const float* fresh = gate(candidate, work_.activations[1]);
    for (int64_t i = 0; i < size_; ++i)
      state[i] = cell[i] = kept[i] * cell[i] + added[i] * fresh[i];
    const float* shown = gate(out, work_.activations[0]);
    math_.activate(work_.activations[2], size_, state);
    for (int64_t i = 0; i < size_; ++i) state[i] *= shown[i];
  }

  const Recurrence& work_;
  const Operands& data_;
  Math& math_;
  int64_t size_ = work_.size;
  int64_t width_ = work_.width();
  float* states_ = data_.out(1);
  float* cells_ = data_.out(2);
  float* sums_ = data_.out(3);
};

}  // namespace infer
