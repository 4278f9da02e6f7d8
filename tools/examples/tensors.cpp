// Runs a model on a tensor of ones, and prints the first output. It needs only infer::engine.
#include <infer/error.h>
#include <infer/session.h>

#include <algorithm>
#include <array>
#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 2) return std::cerr << "Usage: tensors MODEL\n", 2;
  const infer::Model model = infer::Model::load(argv[1]);
  infer::Shape shape = model.inputs().at(0).shape;
  std::ranges::replace(shape, -1, 1);  // A free size, such as the batch.
  std::array inputs{infer::Tensor(infer::DataType::float32, shape)};
  std::ranges::fill(inputs[0].mutable_values<float>(), 1.0F);

  infer::Session session(model);
  const std::vector<infer::Tensor> outputs = session.run(inputs);
  std::cout << outputs[0].values<float>()[0] << " on " << session.placement().device << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
