// Any bytes as a model: loaded, planned and run. The limits are small, so that runs are short.
#include <algorithm>

#include "base/file.h"
#include "engine/graph/tensor_type.h"
#include "infer/infer.h"
#include "support/scratch_folder.h"

namespace infer {
namespace {

constexpr ModelLimits limits{.file_bytes = 1U << 20U,
                             .tensor_bytes = 1U << 15U,
                             .nodes = 200,
                             .nesting = 4,
                             .folding_bytes = 1U << 18U,
                             .arena_bytes = 1U << 22U,
                             .loop_iterations = 20};

void run(const std::filesystem::path& path, Kernels kernels) {
  const Model model =
      Model::load(path, {.device = "cpu", .threads = 1, .kernels = kernels, .limits = limits});
  std::vector<Tensor> inputs;
  for (const TensorInfo& input : model.inputs()) {
    Shape shape = input.shape;
    std::ranges::replace(shape, -1, 3);
    if (element_count(shape) > 1 << 13) return;
    Tensor& tensor = inputs.emplace_back(input.type, shape);
    visit_element(input.type, [&]<typename T>(T) {
      int next = 0;
      for (T& value : tensor.mutable_values<T>()) value = static_cast<T>(++next % 3);
    });
  }
  Session(model).run(inputs);
}

}  // namespace
}  // namespace infer

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  static infer::test::ScratchFolder folder;
  static const auto weights = folder.write("weights", std::string(4096, '\2'));
  try {
    infer::run(folder.write("model.onnx", infer::as_text({data, size})),
               size % 4 == 0 ? infer::Kernels::eigen : infer::Kernels::automatic);
  } catch (const infer::Error&) {
    return 0;  // Any other exception is a finding.
  }
  return 0;
}
