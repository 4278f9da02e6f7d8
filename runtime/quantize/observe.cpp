#include "quantize/observe.h"

#include <cmath>

#include "base/worker_pool.h"
#include "engine/ops/axes.h"
#include "infer/session.h"
#include "quantize/onnx_writer.h"

namespace infer::quantize {
namespace {

/// Calls `see(value, elements)` for each tensor in `pairs` and each picture in order. Calls for
/// different tensors may overlap, and must not throw.
template <typename See>
void watch(Network network, const Pairs& pairs, const Calibration& calibration,
           std::string_view stage, const See& see) {
  Graph& graph = network.graph;
  graph.outputs.clear();
  network.outputs.clear();
  std::vector<Tensor> outputs;
  for (const auto& [value, pair] : pairs) {
    graph.outputs.push_back(value);
    network.outputs.push_back({graph.values[value].name, DataType::float32, graph.shape(value)});
    outputs.emplace_back(DataType::float32, graph.shape(value));
  }
  prune(graph);
  const Model model = Model::from_bytes(write_onnx(network), calibration.options);
  Session session(model);
  WorkerPool workers(model.threads());
  Tensor batch(graph.type(graph.inputs[0]).element, graph.shape(graph.inputs[0]));

  for (const Tensor& picture : calibration.pictures) {
    // Where the model fixes a larger batch, copies of the picture fill it.
    const std::span<std::byte> bytes = batch.mutable_bytes();
    for (auto next = bytes.begin(); next != bytes.end();) {
      next = std::ranges::copy(picture.bytes(), next).out;
    }
    session.run({&batch, 1}, outputs);
    Team(workers).for_each(std::ssize(outputs), [&](int64_t i, int) {
      see(graph.outputs[i], outputs[i].values<float>());
    });
    calibration.progress(stage, calibration.pictures.size());
  }
}

/// Updates each channel's range and mean. The elements cycle through the channels in runs of `run`,
/// and each element adds `share` times its value to its channel's mean.
void gather(std::span<const float> elements, std::size_t run, double share,
            std::span<Channel> channels) {
  while (!elements.empty()) {
    for (Channel& channel : channels) {
      Range range = channel.range;
      double sum = 0;
      for (const float element : elements.first(run)) {
        range.include({element, element});
        sum += element;
      }
      channel = {range, channel.mean + sum * share};
      elements = elements.subspan(run);
    }
  }
}

}  // namespace

Channels measure_channels(const Network& network, std::span<const Layer> layers, const Pairs& pairs,
                          const Calibration& calibration) {
  const Graph& graph = network.graph;
  Channels channels;
  std::map<ValueId, std::size_t> runs;
  for (const auto& [value, pair] : pairs) {
    channels[value].resize(1);
    runs[value] = graph.type(value).count();
  }
  for (const Layer& layer : layers) {
    const ValueId input = graph.nodes[layer.node].inputs[0];
    const Shape& shape = graph.shape(input);
    const std::size_t run = count_between(shape, layer.input_axis + 1, std::ssize(shape));
    channels[input].resize(shape[layer.input_axis]);
    runs[input] = run;
  }
  const auto pictures = static_cast<double>(calibration.pictures.size());
  watch(network, pairs, calibration, "Finding ranges",
        [&](ValueId value, std::span<const float> elements) {
          std::vector<Channel>& own = channels.at(value);
          const std::size_t positions = elements.size() / own.size();
          gather(elements, runs.at(value), 1 / (static_cast<double>(positions) * pictures), own);
        });
  for (const auto& [value, own] : channels) {
    if (!std::ranges::all_of(own, [](const Channel& c) { return std::isfinite(c.mean); })) {
      fail(ErrorCode::bad_output, "tensor '{}' is NaN or infinite for some of the pictures",
           graph.values[value].name);
    }
  }
  return channels;
}

Quantizations choose_quantizations(const Network& network, const Pairs& pairs,
                                   const Channels& channels, const Calibration& calibration) {
  std::map<ValueId, Range> ranges;
  for (const auto& [value, pair] : pairs) {
    for (const Channel& channel : channels.at(value)) ranges[pair.group].include(channel.range);
  }
  std::map<ValueId, Histogram> histograms;
  for (const auto& [value, pair] : pairs) histograms.emplace(value, ranges.at(pair.group));
  watch(
      network, pairs, calibration, "Choosing scales",
      [&](ValueId value, std::span<const float> elements) { histograms.at(value).add(elements); });

  for (const auto& [value, pair] : pairs) {
    if (pair.group != value) histograms.at(pair.group).merge(histograms.at(value));
  }
  Quantizations quantizations;
  for (const auto& [group, range] : ranges)
    quantizations[group] = histograms.at(group).best_quantization();
  for (const auto& [value, pair] : pairs) quantizations[value] = quantizations.at(pair.group);
  return quantizations;
}

}  // namespace infer::quantize
