// ResNets, and the inverted residuals of MobileNetV2 and EfficientNet.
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
  std::vector<Layer> layers;  ///< It may list one too many.
  Layer shortcut;
};

struct ResNet {
  Layer stem;
  std::function<ResidualBlock(int stage, int block)> block;
  bool strides_first_stage = false;
  std::size_t striding_in_bottleneck = 1;  ///< The index of that layer.
};

Value residual_network(Builder& builder, const char* input, const ResNet& names) {
  Value x = builder.layer(builder.input(input, names.stem.convolution), names.stem);
  x = builder.node(
      "MaxPool", {x},
      {{"kernel_shape", Shape{3, 3}}, {"strides", Shape{2, 2}}, {"pads", Shape(4, 1)}});
  const auto has_block = [&](int stage, int block) {
    return builder.has(names.block(stage, block).layers[0].convolution);
  };
  for (int stage = 0; has_block(stage, 0); ++stage) {
    for (int block = 0; has_block(stage, block); ++block) {
      auto [layers, shortcut] = names.block(stage, block);
      if (!builder.has(layers.back().convolution)) layers.pop_back();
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

/// A block may lack its expansion, and the two convolutions of its squeeze and excitation.
struct InvertedBlock {
  Layer expansion;
  Layer depthwise;
  Layer projection;
  std::string squeeze{};
  std::string excitation{};
  bool may_add_input = true;
};

Value inverted_block(Builder& builder, const Value& input, const InvertedBlock& block) {
  Value x =
      builder.has(block.expansion.convolution) ? builder.layer(input, block.expansion) : input;
  x = builder.layer(x, block.depthwise);
  if (builder.has(block.squeeze)) {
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

}  // namespace

std::string timm_resnet(Builder& builder, const Json& /*config*/) {
  const auto block = [](int stage, int index) {
    const std::string name = fmt::format("layer{}.{}.", stage + 1, index);
    return ResidualBlock{{{name + "conv1", name + "bn1"},
                          {name + "conv2", name + "bn2"},
                          {name + "conv3", name + "bn3"}},
                         {name + "downsample.0", name + "downsample.1"}};
  };
  return builder.finish(residual_network(builder, timm_input, {{"conv1", "bn1", 2}, block}), "fc");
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
                     field<bool>(config, "downsample_in_first_stage").value_or(false),
                     field<bool>(config, "downsample_in_bottleneck").value_or(false) ? 0U : 1U};
  return builder.finish(residual_network(builder, transformers_input, names), "classifier.1");
}

std::string timm_inverted_residuals(Builder& builder, const Json& config) {
  const std::string architecture = config.at("architecture");
  const bool is_ported = architecture.starts_with("tf_");
  builder.style = {architecture.starts_with("mobilenet") ? "relu6" : "swish",
                   is_ported ? 1e-3F : 1e-5F, is_ported};
  Value x = builder.layer(builder.input(timm_input, "conv_stem"), {"conv_stem", "bn1", 2});
  for (std::size_t stage = 0; stage < stage_strides.size(); ++stage) {
    for (int index = 0; builder.has(fmt::format("blocks.{}.{}", stage, index)); ++index) {
      const std::string name = fmt::format("blocks.{}.{}.", stage, index);
      const auto part = [&](const char* convolution, const char* norm) {
        return Layer{name + convolution, name + norm};
      };
      InvertedBlock block = builder.has(name + "conv_pwl")
                                ? InvertedBlock{part("conv_pw", "bn1"), part("conv_dw", "bn2"),
                                                part("conv_pwl", "bn3")}
                                : InvertedBlock{{}, part("conv_dw", "bn1"), part("conv_pw", "bn2")};
      block.depthwise.stride = index == 0 ? stage_strides.at(stage) : 1;
      block.squeeze = name + "se.conv_reduce";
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
    return InvertedBlock{.expansion = transformers_layer(body + name + ".expand_1x1"),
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
                         {{name + "expansion.expand_conv", name + "expansion.expand_bn"},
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
