// Where a confined child finds its end of the Link.
#pragma once

namespace infer {

inline constexpr int words_descriptor = 0;
inline constexpr int window_descriptor = 3;

}  // namespace infer
