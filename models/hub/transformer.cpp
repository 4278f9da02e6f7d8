// The vision transformer.
#include <cmath>

#include "hub/networks.h"

namespace infer::hub {
namespace {

using Value = Builder::Value;

/// The names of a block's modules, relative to the block's name.
struct BlockNames {
  std::string first_norm;
  std::vector<std::string> projections;  ///< Of queries, keys and values: one module, or three.
  std::string output;
  std::string second_norm;
  std::string widening;
  std::string narrowing;
};

struct Vit {
  const char* input;
  std::string patches;
  std::string class_token;
  std::string positions;
  std::string blocks;
  BlockNames block;
  int depth;
  bool biases_projections;
  int64_t heads;
  float epsilon;
  Shape size;  ///< What the configuration says of the height and the width.
};

class Transformer {
 public:
  Transformer(Builder& builder, Vit vit) : builder_(builder), vit_(std::move(vit)) {}

  Value tokens() {
    Value x = embed();
    for (int index = 0; index < vit_.depth; ++index) {
      builder_.require(fmt::format("{}.{}", vit_.blocks, index));
      const std::string name = fmt::format("{}.{}.", vit_.blocks, index);
      const BlockNames& parts = vit_.block;
      x = builder_.node("Add",
                        {x, builder_.linear(attend(normalise(x, name + parts.first_norm), name),
                                            name + parts.output)});
      const Value wide = builder_.activate(
          builder_.linear(normalise(x, name + parts.second_norm), name + parts.widening));
      x = builder_.node("Add", {x, builder_.linear(wide, name + parts.narrowing)});
    }
    return x;
  }

  Value normalise(const Value& x, const std::string& module) {
    return builder_.node(
        "LayerNormalization",
        {x, builder_.weight(module + ".weight"), builder_.weight(module + ".bias")},
        {{"epsilon", vit_.epsilon}});
  }

  Value slice(const Value& x, int64_t axis, int64_t begin, int64_t end) {
    return builder_.node("Slice", {x, builder_.integers({begin}), builder_.integers({end}),
                                   builder_.integers({axis})});
  }

  Value class_token(const Value& x) { return builder_.node("Flatten", {slice(x, 1, 0, 1)}); }

 private:
  Value reshape(const Value& x, const Shape& shape) {
    return builder_.node("Reshape", {x, builder_.integers(shape)});
  }
  Value swap_middle(const Value& x) {
    return builder_.node("Transpose", {x}, {{"perm", Shape{0, 2, 1, 3}}});
  }

  /// Embeds the patches. The picture's size comes from the configuration if that fits the number of
  /// position embeddings, and is otherwise the square that does.
  Value embed() {
    const int64_t patch = builder_.shape(vit_.patches + ".weight", 4)[2];
    const int64_t count = builder_.shape(vit_.positions, 3)[1] - 1;
    const auto fits = [&](const Shape& size) {
      return size.size() == 2 && size[0] > 0 && size[0] < 65536 && size[1] > 0 && size[1] < 65536 &&
             (size[0] / patch) * (size[1] / patch) == count;
    };
    const Shape size =
        fits(vit_.size) ? vit_.size : Shape(2, patch * std::llround(std::sqrt(count)));
    if (!fits(size))
      fail(ErrorCode::unsupported_model, "its {} positions fit no size of picture", count);

    builder_.require(vit_.patches + ".bias");
    const Value quantization =
        builder_.convolve(builder_.input(vit_.input, vit_.patches, size[0], size[1]), vit_.patches,
                          patch, Shape(4, 0));
    const Value patches =
        builder_.node("Transpose", {reshape(quantization, {0, 0, -1})}, {{"perm", Shape{0, 2, 1}}});
    const Value batch = builder_.node("Shape", {patches}, {{"end", int64_t{1}}});
    const Value one_each =
        builder_.node("Concat", {batch, builder_.integers({1, 1})}, {{"axis", int64_t{0}}});
    const Value first = builder_.node("Expand", {builder_.weight(vit_.class_token), one_each});
    const Value all = builder_.node("Concat", {first, patches}, {{"axis", int64_t{1}}});
    return {builder_.node("Add", {all, builder_.weight(vit_.positions)}).name,
            quantization.channels};
  }

  Value attend(const Value& x, const std::string& block) {
    std::vector<Value> parts;
    parts.reserve(vit_.block.projections.size());
    for (const std::string& name : vit_.block.projections)
      parts.push_back(builder_.linear(x, block + name, vit_.biases_projections));
    if (parts.size() == 1) {
      const Value all = std::exchange(parts, {})[0];
      for (int64_t i = 0; i < 3; ++i)
        parts.push_back(slice(all, 2, i * all.channels / 3, (i + 1) * all.channels / 3));
    }
    for (Value& part : parts) part = swap_middle(reshape(part, {0, 0, vit_.heads, -1}));
    return reshape(swap_middle(builder_.node("Attention", parts)), {0, 0, -1});
  }

  Builder& builder_;
  const Vit vit_;
};

/// Reads a height and a width: one number for both, or a list that ends with the two.
Shape sides_in(const Json& config, std::string_view key) {
  const Json* value = member(config, key);
  if (value == nullptr) return {};
  Shape sides =
      value->is_array() ? *field<Shape>(config, key) : Shape(2, *field<int64_t>(config, key));
  if (sides.size() == 3) sides.erase(sides.begin());
  return sides;
}

}  // namespace

std::string timm_vit(Builder& builder, const Json& config) {
  const std::string architecture = config.at("architecture");
  const auto is = [&](const char* size) { return architecture.find(size) != std::string::npos; };
  const Json arguments = field<Json>(config, "model_args").value_or(Json::object());
  const Shape size =
      arguments.contains("img_size")
          ? sides_in(arguments, "img_size")
          : sides_in(field<Json>(config, "pretrained_cfg").value_or(config), "input_size");
  builder.style.activation = "gelu";
  Transformer network(builder, {timm_input,
                                "patch_embed.proj",
                                "cls_token",
                                "pos_embed",
                                "blocks",
                                {"norm1", {"attn.qkv"}, "attn.proj", "norm2", "mlp.fc1", "mlp.fc2"},
                                field<int>(arguments, "depth")
                                    .value_or(is("huge")    ? 32
                                              : is("large") ? 24
                                                            : 12),
                                field<bool>(arguments, "qkv_bias").value_or(true),
                                field<int64_t>(arguments, "num_heads")
                                    .value_or(is("tiny")    ? 3
                                              : is("small") ? 6
                                              : is("base")  ? 12
                                                            : 16),
                                1e-6F,
                                size});
  const Value tokens = network.tokens();
  const bool averages = builder.has("fc_norm");
  for (const Json* settings : {&config, &arguments})
    expect_setting(*settings, "global_pool", averages ? "avg" : "token");
  if (!averages)
    return builder.finish(network.normalise(network.class_token(tokens), "norm"), "head");
  const Value mean =
      builder.node("ReduceMean", {network.slice(tokens, 1, 1, INT32_MAX), builder.integers({1})},
                   {{"keepdims", int64_t{0}}});
  return builder.finish(network.normalise(mean, "fc_norm"), "head");
}

std::string transformers_vit(Builder& builder, const Json& config) {
  const std::string body = body_prefix(builder, "vit");
  const BlockNames as_saved{
      "layernorm_before",
      {"attention.attention.query", "attention.attention.key", "attention.attention.value"},
      "attention.output.dense",
      "layernorm_after",
      "intermediate.dense",
      "output.dense"};
  const BlockNames as_in_memory{
      "layernorm_before", {"attention.q_proj", "attention.k_proj", "attention.v_proj"},
      "attention.o_proj", "layernorm_after",
      "mlp.fc1",          "mlp.fc2"};
  const bool is_as_saved = builder.has(body + "encoder");
  builder.style.activation = field<std::string>(config, "hidden_act").value_or("gelu");
  Transformer network(
      builder,
      {transformers_input, body + "embeddings.patch_embeddings.projection",
       body + "embeddings.cls_token", body + "embeddings.position_embeddings",
       body + (is_as_saved ? "encoder.layer" : "layers"), is_as_saved ? as_saved : as_in_memory,
       field<int>(config, "num_hidden_layers").value_or(12),
       field<bool>(config, "qkv_bias").value_or(true),
       field<int64_t>(config, "num_attention_heads").value_or(12),
       field<float>(config, "layer_norm_eps").value_or(1e-12F), sides_in(config, "image_size")});
  return builder.finish(
      network.normalise(network.class_token(network.tokens()), body + "layernorm"), "classifier");
}

}  // namespace infer::hub
