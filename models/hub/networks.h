// The networks that can be built around weights. Widths follow from the weights. Depths follow from
// the configuration, since a network that lacks a block would still run, with wrong scores.
#pragma once

#include "base/json.h"
#include "hub/builder.h"

namespace infer::hub {

// Each takes the contents of config.json, and returns what Builder::finish() does.
std::string timm_resnet(Builder& builder, const Json& config);
std::string timm_inverted_residuals(Builder& builder, const Json& config);
std::string timm_inception(Builder& builder, const Json& config);
std::string timm_vit(Builder& builder, const Json& config);
std::string transformers_resnet(Builder& builder, const Json& config);
std::string transformers_mobilenet(Builder& builder, const Json& config);
std::string transformers_efficientnet(Builder& builder, const Json& config);
std::string transformers_vit(Builder& builder, const Json& config);

inline constexpr const char* timm_input = "image";
inline constexpr const char* transformers_input = "pixel_values";

/// The prefix of the base model's weights in a transformers classifier. A base model that was saved
/// without a head has no prefix.
inline std::string body_prefix(const Builder& builder, const std::string& name) {
  return builder.has(name) ? name + "." : "";
}

/// Throws unsupported_model if `config` sets `key` to anything but `usual`.
inline void expect_setting(const Json& config, std::string_view key, const Json& usual) {
  if (const Json* value = member(config, key); value != nullptr && *value != usual) {
    fail(ErrorCode::unsupported_model, "its {} is {:.40}", key, value->dump());
  }
}

}  // namespace infer::hub
