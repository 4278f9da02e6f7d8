// ONNX's own cases for the operators that we have, on the plain evaluation and on every back end.
#include <gmock/gmock.h>

#include <set>

#include "base/file.h"
#include "base/storage.h"
#include "engine/loading.h"
#include "onnx.pb.h"
#include "ops/registry.h"
#include "support/harness.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) { return InputFile(path).read_all(1U << 30U); }

bool is_ours(const onnx::NodeProto& node) {
  static const std::set<std::string> rewritten = {"Constant", "Dropout", "Sum"};
  return rewritten.contains(node.op_type()) ||
         std::ranges::count(operators(), node.op_type(), &Operator::name) > 0;
}

/// Real models hold all but their first input as constants, and ONNX's cases do not.
void freeze_inputs(onnx::ModelProto& model, const fs::path& data, int first) {
  auto& graph = *model.mutable_graph();
  for (int i = first; fs::exists(data / fmt::format("input_{}.pb", i)); ++i) {
    auto& initializer = *graph.add_initializer();
    initializer.ParseFromString(contents(data / fmt::format("input_{}.pb", i)));
    initializer.set_name(graph.input(i).name());
  }
}

std::vector<Tensor> load_tensors(const fs::path& data, std::string_view kind, std::size_t count) {
  std::vector<Tensor> tensors;
  tensors.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    tensors.push_back(Tensor::load(data / fmt::format("{}_{}.pb", kind, i)));
  return tensors;
}

void check_case(const onnx::ModelProto& model, const fs::path& data,
                std::span<const NamedBackend> backends) {
  ScratchFolder folder;
  const Network network = import_onnx(folder.write("model.onnx", model.SerializeAsString()));
  refuse_if_any(refused_nodes(network.graph));
  const auto inputs = load_tensors(data, "input", network.inputs.size());
  const auto reference = reference_outputs(network, inputs);
  const auto expected = load_tensors(data, "output", network.outputs.size());
  constexpr double tolerance = 1e-5;
  EXPECT_TRUE(are_close(reference, expected, tolerance));
  expect_outputs(network, inputs, expected, backends, tolerance);
}

TEST(Conformance, EveryCaseOfOurOperatorsPassesOrIsRefusedAsUnsupported) {
  const std::vector<NamedBackend> backends = all_backends();
  std::set<std::string> passed;
  const std::string moved = environment("INFER_TEST_ONNX_DATA");  // As in the GPU bundle.
  const fs::path cases = moved.empty() ? ONNX_TEST_DATA : moved;
  for (const auto& entry : fs::directory_iterator(cases / "node")) {
    SCOPED_TRACE(entry.path().filename().string());
    onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromString(contents(entry.path() / "model.onnx")));
    if (!std::ranges::all_of(model.graph().node(), is_ours)) continue;
    const fs::path data = entry.path() / "test_data_set_0";
    freeze_inputs(model, data, model.graph().node(0).op_type() == "ConstantOfShape" ? 0 : 1);
    // Some cases name the first opset that had their operator, though it has not changed since.
    auto& opset = *model.mutable_opset_import(0);
    opset.set_version(std::max<int64_t>(opset.version(), 7));
    try {
      check_case(model, data, backends);
      for (const auto& node : model.graph().node()) passed.insert(node.op_type());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::unsupported_model) << error.what();
    }
  }
  for (const Operator& op : operators()) {
    // Swish is newer than some systems' cases. The passes' tests compare it with Sigmoid and Mul.
    if (op.name != "Swish") {
      EXPECT_THAT(passed, testing::Contains(op.name));
    }
  }
}

}  // namespace
}  // namespace infer::test
