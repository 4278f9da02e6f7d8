#pragma once

#include <nlohmann/json_fwd.hpp>

namespace infer {

/// A Hugging Face image processor's settings under their present names, with its class's default
/// for each that it leaves out. One of an unknown class gets none.
nlohmann::json complete_processor(nlohmann::json config);

}  // namespace infer
