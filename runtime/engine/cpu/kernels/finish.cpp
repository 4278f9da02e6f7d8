#include "engine/cpu/kernels/finish.h"

namespace infer::cpu::INFER_ISA {

[[gnu::noinline, INFER_FLATTEN]] void finish_slowly(Vector* values, int64_t pixels,
                                                    const Destination& to) {
  const Requantization levels = to.epilogue->requantization;
  const auto each = [&](const auto& visit) {
    Vector* value = values;
    for (int64_t p = 0; p < pixels; ++p) {
      for (int64_t channel = 0; channel < to.channels; channel += lanes) {
        visit(*value++, p, channel, std::min(lanes, to.channels - channel));
      }
    }
  };

  if (levels.rounds || to.residual.data != nullptr || to.epilogue->norm.scales != nullptr) {
    each([&](Vector& value, int64_t p, int64_t channel, int64_t count) {
      Vector one[] = {value};
      apply_norm<1>(one, to.epilogue->norm, to.first + channel);
      add_residual<true, 1>(one, to, [&]<typename T>(T, int, int) {
        const std::byte* from = to.residual.data + p * to.residual.stride + channel * sizeof(T);
        return sizeof(T) == 1 ? to_floats(load_bytes(from, count))
                              : load_part(reinterpret_cast<const float*>(from), count);
      });
      value = one[0];
    });
  }

  const Element element = to.output.element;
  if (element != Element::float32 && !Bounds::is_all_of(to.epilogue->activation)) {
    auto* floats = reinterpret_cast<float*>(values);
    activate(to.epilogue->activation, pixels * round_up(to.channels, lanes), floats, floats);
    const auto zero = static_cast<float>(levels.zero);
    each([&](Vector& value, int64_t, int64_t, int64_t) {
      value = bounded(multiply(value, broadcast(levels.levels_in_one)), broadcast(-zero),
                      broadcast(255 - zero));
    });
  }

  with_element<Element::byte, Element::level>(element, [&]<Element Kind>() {
    each([&](Vector value, int64_t p, int64_t channel, int64_t count) {
      Vector one[] = {value};
      to.bounds.apply(one);
      store_some<Kind>(to.output.data + p * to.output.stride + channel * size_of(Kind), one[0],
                       count, levels.zero);
    });
  });
}

}  // namespace infer::cpu::INFER_ISA
