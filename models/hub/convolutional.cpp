// ResNets, and the inverted residuals of MobileNetV2 and EfficientNet.
#include <cmath>
#include <cstdlib>

#include "hub/networks.h"

namespace infer::hub {
namespace {

using Layer = Builder::Layer;
using Value = Builder::Value;

/// The stride of each stage's first block, in both networks of inverted residuals.
constexpr std::array<int64_t, 7> stage_strides{1, 2, 2, 2, 1, 2, 1};

Layer transformers_layer(const std::string& module, int64_t stride = 1) {
  return {module + ".convolution", module + ".normalization", stride};
}

Layer plain(Layer layer) {
  layer.is_activated = false;
  return layer;
}

struct ResidualBlock {
  std::vector<Layer> layers;  ///< A basic block has no third layer, though it is listed.
  Layer shortcut;
};

struct ResNet {
  Layer stem;
  std::function<ResidualBlock(int stage, int block)> block;
  std::vector<int> depths;  ///< The blocks in each stage.
  bool strides_first_stage = false;
  std::size_t striding_in_bottleneck = 1;  ///< Which layer of a bottleneck has the stride.
};

Value residual_network(Builder& builder, const char* input, const ResNet& names) {
  Value x = builder.layer(builder.input(input, names.stem.convolution), names.stem);
  x = builder.node(
      "MaxPool", {x},
      {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}, {"pads", Shape(4, 1)}});
  // Weights with a stem and no blocks are accepted as a whole network. They cannot be a deeper
  // network that has lost its blocks, since its head would not fit the stem.
  const bool has_blocks = builder.has(names.block(0, 0).layers[0].convolution);
  for (int stage = 0; has_blocks && stage < std::ssize(names.depths); ++stage) {
    for (int block = 0; block < names.depths[stage]; ++block) {
      auto [layers, shortcut] = names.block(stage, block);
      builder.require(layers[0].convolution);
      if (!builder.has(names.block(0, 0).layers.back().convolution)) layers.pop_back();
      shortcut.stride = block == 0 && (stage > 0 || names.strides_first_stage) ? 2 : 1;
      layers[layers.size() == 3 ? names.striding_in_bottleneck : 0].stride = shortcut.stride;
      layers.back().is_activated = false;
      const Value residual =
          builder.has(shortcut.convolution) ? builder.layer(x, plain(shortcut)) : x;
      for (const Layer& layer : layers) x = builder.layer(x, layer);
      x = builder.activate(builder.node("Add", {x, residual}));
    }
  }
  return builder.pool(x);
}

/// An empty name leaves out the expansion, or the squeeze and excitation.
struct InvertedBlock {
  Layer expansion;
  Layer depthwise;
  Layer projection;
  std::string squeeze{};
  std::string excitation{};
  bool may_add_input = true;
};

Value inverted_block(Builder& builder, const Value& input, const InvertedBlock& block) {
  builder.require(block.depthwise.convolution);
  Value x = block.expansion.convolution.empty() ? input : builder.layer(input, block.expansion);
  x = builder.layer(x, block.depthwise);
  if (!block.squeeze.empty()) {
    for (const std::string& name : {block.squeeze, block.excitation})
      builder.require(name + ".bias");
    const Value squeezed =
        builder.activate(builder.convolve(builder.node("GlobalAveragePool", {x}), block.squeeze));
    x = builder.node("Mul",
                     {x, builder.node("Sigmoid", {builder.convolve(squeezed, block.excitation)})});
  }
  x = builder.layer(x, plain(block.projection));
  const bool adds_input =
      block.may_add_input && block.depthwise.stride == 1 && x.channels == input.channels;
  return adds_input ? builder.node("Add", {x, input}) : x;
}

/// The first number in the name of an architecture, after `prefix`.
long number_after(const std::string& architecture, std::string_view prefix) {
  const std::size_t at =
      architecture.find_first_of("0123456789", architecture.find(prefix) + prefix.size());
  return std::strtol(architecture.c_str() + std::min(at, architecture.size()), nullptr, 10);
}

std::vector<int> timm_resnet_depths(const std::string& architecture) {
  switch (number_after(architecture, "resne")) {
    case 10:
    case 14: return {1, 1, 1, 1};
    case 18:
    case 26: return {2, 2, 2, 2};
    case 34:
    case 50: return {3, 4, 6, 3};
    case 101: return {3, 4, 23, 3};
    case 152: return {3, 8, 36, 3};
    case 200: return {3, 24, 36, 3};
    default:
      fail(ErrorCode::unsupported_model, "infer cannot build the architecture '{}'", architecture);
  }
}

std::array<int, 7> timm_inverted_depths(const std::string& architecture) {
  const auto deepened = [](std::span<int> depths, double factor) {
    for (int& depth : depths) depth = static_cast<int>(std::ceil(depth * factor));
  };
  if (architecture.starts_with("mobilenet")) {
    std::array depths{1, 2, 3, 4, 3, 3, 1};
    const double factor = architecture.ends_with("110d")   ? 1.2
                          : architecture.ends_with("120d") ? 1.4
                                                           : 1;
    deepened(std::span(depths).subspan(1, 5), factor);
    return depths;
  }
  constexpr std::array factors{1.0, 1.1, 1.2, 1.4, 1.8, 2.2, 2.6, 3.1, 3.6};  // From b0 to b8.
  std::array depths{1, 2, 2, 3, 3, 4, 1};
  deepened(depths, factors.at(number_after(architecture, "_b")));
  return depths;
}

}  // namespace

std::string timm_resnet(Builder& builder, const Json& config) {
  const auto block = [](int stage, int index) {
    const std::string name = fmt::format("layer{}.{}.", stage + 1, index);
    return ResidualBlock{{{name + "conv1", name + "bn1"},
                          {name + "conv2", name + "bn2"},
                          {name + "conv3", name + "bn3"}},
                         {name + "downsample.0", name + "downsample.1"}};
  };
  const ResNet names{{"conv1", "bn1", 2}, block, timm_resnet_depths(config.at("architecture"))};
  return builder.finish(residual_network(builder, timm_input, names), "fc");
}

std::string transformers_resnet(Builder& builder, const Json& config) {
  expect_setting(config, "hidden_act", "relu");
  const std::string body = body_prefix(builder, "resnet");
  const auto block = [&](int stage, int index) {
    const auto part = [&](const char* name) {
      return transformers_layer(
          fmt::format("{}encoder.stages.{}.layers.{}.{}", body, stage, index, name));
    };
    return ResidualBlock{{part("layer.0"), part("layer.1"), part("layer.2")}, part("shortcut")};
  };
  const ResNet names{transformers_layer(body + "embedder.embedder", 2), block,
                     field<std::vector<int>>(config, "depths").value_or(std::vector{3, 4, 6, 3}),
                     field<bool>(config, "downsample_in_first_stage").value_or(false),
                     field<bool>(config, "downsample_in_bottleneck").value_or(false) ? 0U : 1U};
  return builder.finish(residual_network(builder, transformers_input, names), "classifier.1");
}

std::string timm_inverted_residuals(Builder& builder, const Json& config) {
  const std::string architecture = config.at("architecture");
  const bool is_ported = architecture.starts_with("tf_");
  const bool is_mobilenet = architecture.starts_with("mobilenet");
  const std::array<int, 7> depths = timm_inverted_depths(architecture);
  builder.style = {is_mobilenet ? "relu6" : "swish", is_ported ? 1e-3F : 1e-5F, is_ported};
  Value x = builder.layer(builder.input(timm_input, "conv_stem"), {"conv_stem", "bn1", 2});
  for (std::size_t stage = 0; stage < stage_strides.size(); ++stage) {
    for (int index = 0; index < depths.at(stage); ++index) {
      const std::string name = fmt::format("blocks.{}.{}.", stage, index);
      const auto part = [&](const char* convolution, const char* norm) {
        return Layer{name + convolution, name + norm};
      };
      InvertedBlock block = stage > 0
                                ? InvertedBlock{part("conv_pw", "bn1"), part("conv_dw", "bn2"),
                                                part("conv_pwl", "bn3")}
                                : InvertedBlock{{}, part("conv_dw", "bn1"), part("conv_pw", "bn2")};
      block.depthwise.stride = index == 0 ? stage_strides.at(stage) : 1;
      block.squeeze = is_mobilenet ? "" : name + "se.conv_reduce";
      block.excitation = name + "se.conv_expand";
      x = inverted_block(builder, x, block);
    }
  }
  return builder.finish(builder.pool(builder.layer(x, {"conv_head", "bn2"})), "classifier");
}

std::string transformers_mobilenet(Builder& builder, const Json& config) {
  expect_setting(config, "output_stride", 32);
  builder.style = {field<std::string>(config, "hidden_act").value_or("relu6"),
                   field<float>(config, "layer_norm_eps").value_or(1e-3F),
                   field<bool>(config, "tf_padding").value_or(true)};
  const std::string body = body_prefix(builder, "mobilenet_v2");
  const auto block = [&](const std::string& name, int64_t stride) {
    const bool expands =
        name != "conv_stem" || !field<bool>(config, "first_layer_is_expansion").value_or(true);
    return InvertedBlock{
        .expansion = expands ? transformers_layer(body + name + ".expand_1x1") : Layer{},
        .depthwise = transformers_layer(body + name + ".conv_3x3", stride),
        .projection = transformers_layer(body + name + ".reduce_1x1"),
        .may_add_input = name != "conv_stem"};
  };
  const Layer stem = transformers_layer(body + "conv_stem.first_conv", 2);
  Value x = builder.layer(builder.input(transformers_input, stem.convolution), stem);
  x = inverted_block(builder, x, block("conv_stem", 1));
  for (int index = 0; const int64_t stride : {2, 1, 2, 1, 1, 2, 1, 1, 1, 1, 1, 1, 2, 1, 1, 1}) {
    x = inverted_block(builder, x, block(fmt::format("layer.{}", index++), stride));
  }
  return builder.finish(builder.pool(builder.layer(x, transformers_layer(body + "conv_1x1"))),
                        "classifier");
}

std::string transformers_efficientnet(Builder& builder, const Json& config) {
  expect_setting(config, "pooling_type", "mean");
  expect_setting(config, "strides", stage_strides);
  builder.style = {field<std::string>(config, "hidden_act").value_or("swish"),
                   field<float>(config, "batch_norm_eps").value_or(1e-3F)};
  const double depth = field<double>(config, "depth_coefficient").value_or(3.1);
  const auto repeats = field<std::array<int, 7>>(config, "num_block_repeats")
                           .value_or(std::array{1, 2, 2, 3, 3, 4, 1});
  const auto expansions =
      field<std::array<int, 7>>(config, "expand_ratios").value_or(std::array{1, 6, 6, 6, 6, 6, 6});
  const Shape evenly_padded = field<Shape>(config, "depthwise_padding").value_or(Shape{});
  const std::string body = body_prefix(builder, "efficientnet");
  const Layer stem{
      body + "embeddings.convolution", body + "embeddings.batchnorm", 2, true, {0, 0, 1, 1}};
  Value x = builder.layer(builder.input(transformers_input, stem.convolution), stem);
  for (int stage = 0, number = 0; stage < std::ssize(repeats); ++stage) {
    for (int index = 0; index < depth * repeats.at(stage); ++index, ++number) {
      const std::string name = fmt::format("{}encoder.blocks.{}.", body, number);
      Layer depthwise{name + "depthwise_conv.depthwise_conv",
                      name + "depthwise_conv.depthwise_norm",
                      index == 0 ? stage_strides.at(stage) : 1};
      const int64_t half = builder.shape(depthwise.convolution + ".weight", 4)[2] / 2;
      if (depthwise.stride == 2 && std::ranges::count(evenly_padded, number) == 0)
        depthwise.pads = {half - 1, half - 1, half, half};
      x = inverted_block(builder, x,
                         {expansions.at(stage) == 1
                              ? Layer{}
                              : Layer{name + "expansion.expand_conv", name + "expansion.expand_bn"},
                          depthwise,
                          {name + "projection.project_conv", name + "projection.project_bn"},
                          name + "squeeze_excite.reduce",
                          name + "squeeze_excite.expand",
                          index > 0});
    }
  }
  return builder.finish(
      builder.pool(builder.layer(x, {body + "encoder.top_conv", body + "encoder.top_bn"})),
      "classifier");
}

}  // namespace infer::hub
