#pragma once

#include <array>
#include <nlohmann/json_fwd.hpp>

namespace infer {

inline constexpr std::array clip_mean{0.48145466, 0.4578275, 0.40821073};
inline constexpr std::array clip_deviation{0.26862954, 0.26130258, 0.27577711};

/// A Hugging Face image processor's settings under their present names, with its class's default
/// for each that it leaves out. One of an unknown class gets none. Throws bad_config if it turns
/// on a step that infer does not have.
nlohmann::json complete_processor(nlohmann::json config);

}  // namespace infer
