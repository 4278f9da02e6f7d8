#include "engine/cpu/general.h"

namespace infer::cpu {

Step lower_general(const Task& task, const Lowering& lowering) {
  return std::visit(
      [&]<typename Kind>(const Kind& work) {
        if constexpr (std::is_same_v<Kind, Plain> || std::is_same_v<Kind, View>) {
          return Step{"plain", task.evaluate};
        } else if constexpr (std::is_same_v<Kind, Conversion> || std::is_same_v<Kind, Lookup>) {
          return bytes_step(work, task, lowering);
        } else if constexpr (requires { general_step(work, task, lowering); }) {
          return general_step(work, task, lowering);
        } else {
          if constexpr (std::is_same_v<Kind, Rearrangement>) {
            if (task.outputs[0].type.quantization) return bytes_step(work, task, lowering);
          }
          return general_step(work, lowering);
        }
      },
      task.work);
}

}  // namespace infer::cpu
