// What users call the enumerators, in flags, keywords and files alike.
#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "infer/model.h"
#include "infer/picture.h"
#include "infer/policy.h"
#include "infer/predictor.h"

namespace infer::options {

using Names = std::span<const std::string_view>;

// Each list is in the order of its enumerators.
inline Names names(Kernels /*any*/) {
  static constexpr std::string_view all[]{"auto", "eigen"};
  return all;
}
inline Names names(Precision /*any*/) {
  static constexpr std::string_view all[]{"auto", "fp32", "tf32", "fp16", "fast"};
  return all;
}
inline Names names(Preprocessing::Fit /*any*/) {
  static constexpr std::string_view all[]{"cover", "stretch", "contain", "pad", "scale"};
  return all;
}
inline Names names(Preprocessing::Filter /*any*/) {
  static constexpr std::string_view all[]{"nearest", "box",     "bilinear",
                                          "hamming", "bicubic", "lanczos",
                                          "opencv",  "linear",  "linear_aligned"};
  return all;
}
inline Names names(Preprocessing::Rounding /*any*/) {
  static constexpr std::string_view all[]{"to_even", "down"};
  return all;
}
inline Names names(Preprocessing::Channels /*any*/) {
  static constexpr std::string_view all[]{"rgb", "bgr"};
  return all;
}
inline Names names(ModelTask /*any*/) {
  static constexpr std::string_view all[]{"classes", "boxes", "mask", "picture", "embedding"};
  return all;
}
inline Names names(Scores /*any*/) {
  static constexpr std::string_view all[]{"softmax", "sigmoid", "final"};
  return all;
}
inline Names names(Rule::Combine /*any*/) {
  static constexpr std::string_view all[]{"sum", "max"};
  return all;
}
inline Names names(Decoders /*any*/) {
  static constexpr std::string_view all[]{"auto", "in_process", "confined"};
  return all;
}
inline Names names(Verdict /*any*/) {
  static constexpr std::string_view all[]{"allow", "review", "block"};
  return all;
}

template <typename Enum>
std::string_view name_of(Enum value) {
  const auto index = static_cast<std::size_t>(value);
  return index < names(value).size() ? names(value)[index] : "unknown";
}

template <typename Enum>
std::optional<Enum> named(std::string_view name) {
  const Names all = names(Enum{});
  const auto found = std::ranges::find(all, name);
  return found != all.end() ? std::optional(static_cast<Enum>(found - all.begin())) : std::nullopt;
}

}  // namespace infer::options
