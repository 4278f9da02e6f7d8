#include "quantize/quantizer.h"

#include "quantize/description.h"
#include "quantize/onnx_writer.h"
#include "quantize/portable.h"
#include "quantize/qdq.h"
#include "quantize/sensitivity.h"

namespace infer::quantize {

using Reason = QuantizedModel::FloatLayer::Reason;

struct Quantizer::State {
  std::string name;
  Options options;
  Network network;
  std::vector<Layer> body{};
  std::vector<QuantizedModel::FloatLayer> always_float{};
};

Quantizer::Quantizer(const ModelSource& model, const Options& options,
                     const Classifier::Setup& setup) {
  about(model.name(), [&] {
    if (std::error_code error; !std::filesystem::is_regular_file(model.path, error)) {
      fail(ErrorCode::bad_argument, "the model must be a regular file, as it is read twice");
    }
    State state{.name = model.name(),
                .options = {.device = "cpu",
                            .threads = options.threads,
                            .kernels = options.kernels,
                            .limits = options.limits},
                .network = load_portable(model, options.limits, setup.input_shape)};
    describe(setup, state.network.metadata);
    const Graph& graph = state.network.graph;
    for (const Layer& layer : find_layers(graph)) {
      if (layer.role == Layer::Role::body) {
        state.body.push_back(layer);
      } else {
        state.always_float.push_back({graph.nodes[layer.node].name, layer.role == Layer::Role::head
                                                                        ? Reason::head
                                                                        : Reason::gate});
      }
    }
    if (state.body.empty()) {
      fail(ErrorCode::unsupported_model,
           "there is nothing to quantise: no convolution or matrix product with constant weights "
           "comes before the model's head");
    }
    state_ = std::make_unique<const State>(std::move(state));
  });
}

Quantizer::~Quantizer() = default;

std::size_t Quantizer::float_bytes() const { return write_onnx(state_->network).size(); }

QuantizedModel Quantizer::run(std::span<const Tensor> pictures, double max_drift,
                              const ProgressReport& progress) const {
  return about(state_->name, [&] {
    const Calibration calibration{pictures, state_->options, progress};
    const std::vector<Layer>& body = state_->body;
    const Network& network = state_->network;
    const Graph& graph = network.graph;

    const Pairs pairs = place_pairs(graph, body);
    const Channels channels = measure_channels(network, body, pairs, calibration);
    const Quantizations quantizations = choose_quantizations(network, pairs, channels, calibration);
    std::vector<IntegerLayer> layers;
    for (const Layer& layer : body) {
      const ValueId input = graph.nodes[layer.node].inputs[0];
      layers.push_back(quantize_weights(graph, layer, channels.at(input), quantizations.at(input)));
    }
    const Selection chosen = select_layers(network, layers, quantizations, max_drift, calibration);

    QuantizedModel result{
        .file = write_onnx(with_integer_layers(network, chosen.integer, quantizations)),
        .integer_layers = chosen.integer.size(),
        .float_layers = state_->always_float,
        .drift = chosen.drift};
    for (const Layer& layer : chosen.sensitive) {
      result.float_layers.push_back({graph.nodes[layer.node].name, Reason::sensitive});
    }
    return result;
  });
}

}  // namespace infer::quantize
