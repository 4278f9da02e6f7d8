#include "support/zoo.h"

#include <cmath>
#include <cstring>
#include <map>
#include <random>

#include "base/file.h"
#include "onnx.pb.h"

namespace infer::test {

std::filesystem::path with_random_weights(const ZooModel& model, ScratchFolder& folder) {
  const auto source = std::filesystem::path(INFER_GRAPHS) / (std::string(model.name) + ".onnx");
  const std::string graph = InputFile(source).read_all(1U << 24U);
  onnx::ModelProto proto;
  proto.ParseFromString(graph);

  std::map<std::string, int> batch_norm_role;  // Scale, shift, mean and variance are 1 to 4.
  for (const auto& node : proto.graph().node()) {
    for (int i = 1; i < node.input_size() && node.op_type() == "BatchNormalization"; ++i) {
      batch_norm_role[node.input(i)] = i;
    }
  }
  std::minstd_rand random;
  std::string weights;
  for (const auto& tensor : proto.graph().initializer()) {
    std::map<std::string, std::string> place;
    for (const auto& entry : tensor.external_data()) place[entry.key()] = entry.value();
    if (place.empty()) continue;
    const int64_t count = element_count(Shape(tensor.dims().begin(), tensor.dims().end()));
    const int role = batch_norm_role[tensor.name()];
    const float centre = role == 1 || role == 4 ? 1 : 0;
    const float fan_in = static_cast<float>(count) / static_cast<float>(tensor.dims(0));
    const float range = tensor.dims_size() > 1 ? std::sqrt(4 / fan_in) : 0.1F;
    std::uniform_real_distribution<float> uniform(centre - range, centre + range);
    std::vector<float> values(count);
    for (float& value : values) value = uniform(random);
    const std::size_t offset = std::stoull(place.at("offset"));
    weights.resize(std::max(weights.size(), offset + count * sizeof(float)));
    std::memcpy(&weights[offset], values.data(), count * sizeof(float));
  }
  folder.write("model.safetensors", weights);
  return folder.write("model.onnx", graph);
}

}  // namespace infer::test
