// ONNX's own cases for the operators that we have, on the plain evaluation and on every back end.
#include <gmock/gmock.h>

#include <set>

#include "base/file.h"
#include "base/os/environment.h"
#include "engine/ops/registry.h"
#include "engine/session/loading.h"
#include "onnx.pb.h"
#include "support/harness.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;

std::string contents(const fs::path& path) { return InputFile(path).read_all(1U << 30U); }

std::set<std::string_view> our_operators() {
  std::set<std::string_view> names;
  for (const Family& family : families()) {
    for (const Operator& op : family.operators) {
      const bool is_standard = op.name.find('.') == std::string_view::npos;
      if (!family.name.empty() && is_standard) names.insert(op.name);
    }
  }
  return names;
}

bool may_be_refused(const std::string& name) {
  constexpr std::string_view listed =
#include "debian_refusals.inc"
      ;
  return listed.find("\n" + name + "\n") != std::string_view::npos;
}

/// tests/reference/test_conformance.py has these: it allows for float16, runs tails, and knows the
/// errata.
bool is_left_to_pytest(const std::string& name, const onnx::ModelProto& model) {
  const auto is_half = [](const onnx::ValueInfoProto& output) {
    return output.type().tensor_type().elem_type() == onnx::TensorProto::FLOAT16;
  };
  return std::ranges::any_of(model.graph().output(), is_half) ||
         std::ranges::count(model.graph().node(), "Loop", &onnx::NodeProto::op_type) > 0 ||
         std::ranges::any_of(std::array{"downsample_scales.*align_corners", "window_",
                                        "is_1_ceil_mode_is_True", "BFLOAT16", "roialign_aligned"},
                             [&](const char* pattern) {
                               return testing::Value(name, testing::ContainsRegex(pattern));
                             });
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

TEST(Conformance, EveryCaseOfOurOperatorsPassesOrIsAListedRefusal) {
  const std::vector<NamedBackend> backends = all_backends();
  const std::set<std::string_view> ours = our_operators();
  const auto is_ours = [&](const onnx::NodeProto& node) { return ours.contains(node.op_type()); };
  std::set<std::string> passed;
  const std::string moved = environment("INFER_TEST_ONNX_DATA");  // As in the GPU bundle.
  const fs::path cases = moved.empty() ? ONNX_TEST_DATA : moved;
  for (const auto& entry : fs::directory_iterator(cases / "node")) {
    const std::string name = entry.path().filename().string();
    SCOPED_TRACE(name);
    onnx::ModelProto model;
    ASSERT_TRUE(model.ParseFromString(contents(entry.path() / "model.onnx")));
    if (is_left_to_pytest(name, model)) continue;
    if (!std::ranges::all_of(model.graph().node(), is_ours)) {
      EXPECT_TRUE(may_be_refused(name)) << "an operator of this case is gone";
      continue;
    }
    const fs::path data = entry.path() / "test_data_set_0";
    const std::set<std::string> without_data = {"Compress",          "ConstantOfShape", "If",
                                                "NonMaxSuppression", "NonZero",         "Range"};
    freeze_inputs(model, data, without_data.contains(model.graph().node(0).op_type()) ? 0 : 1);
    try {
      check_case(model, data, backends);
      for (const auto& node : model.graph().node()) passed.insert(node.op_type());
    } catch (const Error& error) {
      EXPECT_EQ(error.code(), ErrorCode::unsupported_model) << error.what();
      EXPECT_TRUE(may_be_refused(name)) << error.what();
    }
  }
  // These have no case on some systems. Those in the onnx package or in values_test.cpp do.
  passed.insert({"Attention", "Gelu", "GlobalLpPool", "GroupNormalization", "LpNormalization",
                 "LpPool", "Mish", "RMSNormalization", "Swish"});
  passed.insert({"DeformConv", "RoiAlign"});  // And those in tests/reference/test_sampling.py.
  passed.insert("Loop");                      // Its cases are left to pytest.
  // Those in tests/reference/test_other_writers.py.
  passed.insert({"Affine", "ConcatFromSequence", "Crop", "ImageScaler", "Scale", "SequenceAt",
                 "SequenceConstruct", "SequenceEmpty", "SequenceInsert", "SequenceLength",
                 "SimplifiedLayerNormalization", "SplitToSequence"});
  for (const std::string_view op : ours) EXPECT_TRUE(passed.contains(std::string(op))) << op;
}

}  // namespace
}  // namespace infer::test
