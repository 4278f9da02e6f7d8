// Loading model files: the odd but valid, the damaged and the unsupported.
#include "base/file.h"
#include "engine/session/loading.h"
#include "infer/infer.h"
#include "onnx.pb.h"
#include "support/errors.h"
#include "support/harness.h"
#include "support/scratch_folder.h"
#include "support/system.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::Field;

class Import : public testing::Test {
 protected:
  /// relu(x + {1, 2}).
  Import() {
    model_.output(model_.node(
        "Relu",
        {model_.node("Add", {model_.input({2}), model_.constant(make_vector<float>({1, 2}))})}));
  }

  onnx::GraphProto& graph() { return *model_.proto().mutable_graph(); }
  std::filesystem::path save() { return folder_.write("model/model.onnx", model_.bytes()); }

  void store_externally(const std::string& location) {
    onnx::TensorProto& tensor = *graph().mutable_initializer(0);
    folder_.write("blobs/weights", "skipped" + tensor.raw_data());
    tensor.clear_raw_data();
    tensor.set_data_location(onnx::TensorProto::EXTERNAL);
    for (const auto& [key, value] : {std::pair{"location", location.c_str()}, {"offset", "7"}}) {
      auto& entry = *tensor.add_external_data();
      entry.set_key(key);
      entry.set_value(value);
    }
  }

  static void expect_runs(const std::filesystem::path& path) {
    const auto outputs = Session(Model::load(path)).run({{make_vector<float>({-5, 10})}});
    EXPECT_TRUE(are_close(outputs, {{make_vector<float>({0, 12})}}, 0));
  }

  void expect_refused(ErrorCode code, const std::string& cause) {
    EXPECT_THAT([&] { Model::load(save()); }, fails_with(code, cause));
  }

  ScratchFolder folder_;
  ModelBuilder model_;
};

TEST_F(Import, ANewerIrVersionWithUnknownFields) {
  model_.proto().set_ir_version(99);
  model_.proto().mutable_opset_import(0)->set_version(29);
  expect_runs(folder_.write("new.onnx", model_.bytes() + "\xC2\x3E\x03new"));  // Field 1000.
}

TEST_F(Import, AnOpsetWhoseMeaningsAreUnknownIsRefused) {
  model_.proto().mutable_opset_import(0)->set_version(99);
  EXPECT_THAT([&] { Model::load(save()); }, fails_with(ErrorCode::unsupported_model, "opset 99"));
}

TEST_F(Import, UnsortedNodesAndAnInitializerListedAsAnInput) {
  graph().mutable_node()->SwapElements(0, 1);
  graph().add_input()->set_name("c0");
  expect_runs(save());
}

TEST_F(Import, DataInTypedFields) {
  onnx::TensorProto& tensor = *graph().mutable_initializer(0);
  tensor.clear_raw_data();
  tensor.add_float_data(1);
  expect_refused(ErrorCode::bad_model, "tensor 'c0': float32[2] has 2 elements, but 1 are given");
  tensor.add_float_data(2);
  expect_runs(save());
}

TEST_F(Import, NumbersPackedOrNotAndAGraphInTwoParts) {
  graph().clear_initializer();
  // ONNX's schema packs float_data and not dims, but a writer may do either.
  using namespace std::string_literals;
  const std::string tensor = "\x0A\1\2\x10\1\x42\2c0\x25\0\0\x80\x3F\x25\0\0\0\x40"s;
  expect_runs(folder_.write("other.onnx", model_.bytes() + "\x3A\x15\x2A\x13" + tensor));
}

TEST_F(Import, AnAttributeThatLacksItsTensorOrBranch) {
  model_.output(model_.node("Constant", {}, {{"value", make_vector<float>({1})}}));
  graph().mutable_node(2)->mutable_attribute(0)->clear_t();
  expect_refused(ErrorCode::bad_model, "(Constant): the attribute 'value' lacks its tensor");
  graph().mutable_node(2)->set_op_type("If");
  graph().mutable_node(2)->add_input("x0");
  graph().mutable_node(2)->mutable_attribute(0)->set_name("then_branch");
  expect_refused(ErrorCode::bad_model, "(If): there is no then_branch");
}

TEST_F(Import, ExternalDataThroughLinksAsInTheHuggingFaceCache) {
  if (!has_symbolic_links()) GTEST_SKIP();
  store_externally("weights.bin");
  const auto snapshot = folder_.path() / "models--a--b/snapshots/main/onnx";
  std::filesystem::create_directories(snapshot);
  folder_.write("models--a--b/blobs/1", model_.bytes());
  std::filesystem::create_symlink("../../../blobs/1", snapshot / "model.onnx");
  std::filesystem::create_symlink("../../../blobs/2", snapshot / "weights.bin");
  const auto blob = folder_.path() / "models--a--b/blobs/2";
  std::filesystem::create_symlink("../../blobs/weights", blob);  // A store that models share.
  expect_runs(snapshot / "model.onnx");
  std::filesystem::rename(folder_.path() / "blobs/weights", blob);
  expect_runs(snapshot / "model.onnx");
}

TEST_F(Import, ExternalDataThatALinkPutsOutsideTheFolder) {
  if (!has_symbolic_links()) GTEST_SKIP();
  store_externally("sub/weights");
  const auto sub = save().parent_path() / "sub";
  std::filesystem::create_directory_symlink("../blobs", sub);
  expect_refused(ErrorCode::bad_model, "a link to outside the model's folder");
  std::filesystem::remove(sub);
  std::filesystem::create_directories(sub / "weights");
  expect_refused(ErrorCode::bad_model, "not a regular file");
}

TEST_F(Import, ExternalDataThatIsMissingShortOrAPointer) {
  store_externally("weights.bin");
  expect_refused(ErrorCode::io_error, "weights.bin: cannot open: No such file");
  folder_.write("model/weights.bin", "skipped1234");
  expect_refused(ErrorCode::bad_model, "truncated");
  folder_.write("model/weights.bin", "version https://git-lfs.github.com/spec/v1\n");
  expect_refused(ErrorCode::bad_model, "Git LFS pointer");
}

TEST_F(Import, ALoadedModelNeedsItsFilesNoMore) {
  const std::vector<float> long_row(100'000, 3);  // Spans many reads, and many pages.
  model_.output(
      model_.node("Add", {model_.input({-1, 1}), model_.constant(make_vector(long_row))}));
  store_externally("weights.bin");
  const auto path = save();
  std::filesystem::rename(folder_.path() / "blobs/weights", path.parent_path() / "weights.bin");
  Session session(Model::load(path));
  folder_.write("model/model.onnx", "");
  folder_.write("model/weights.bin", "");
  const auto outputs =
      session.run({{make_vector<float>({-5, 10}), make_tensor<float>({0}, {1, 1})}});
  EXPECT_TRUE(
      are_close(outputs, {{make_vector<float>({0, 12}), make_tensor(long_row, {1, 100'000})}}, 0));
}

TEST_F(Import, ExternalDataOutsideTheFolder) {
  store_externally("sub/../../blobs/weights");
  expect_refused(ErrorCode::bad_model, "outside the model's folder");
}

TEST_F(Import, FilesThatAreNoModel) {
  for (const auto& [contents, cause] :
       {std::pair{"", "the file is empty"},
        {"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"},
        {"\n<!DOCTYPE html><html>", "HTML page"},
        {"PK\3\4", "PyTorch or Keras checkpoint"},
        {"hello", "not an ONNX model"}}) {
    const auto path = folder_.write("bad.onnx", contents);
    EXPECT_THAT([&] { Model::load(path); }, fails_with(ErrorCode::bad_model, cause));
  }
  EXPECT_THAT([&] { Model::load(folder_.path() / "none.onnx"); },
              fails_with(ErrorCode::io_error, "none.onnx: cannot open"));
  EXPECT_THAT([&] { Model::load(folder_.path()); },
              fails_with(ErrorCode::io_error, "Is a directory"));
}

TEST_F(Import, EveryTruncationIsNamedAsOne) {
  const std::string whole = model_.bytes();
  for (std::size_t size = 1; size < whole.size(); ++size) {
    const auto path = folder_.write("cut.onnx", whole.substr(0, size));
    EXPECT_THAT([&] { Model::load(path); }, fails_with(ErrorCode::bad_model, "truncated")) << size;
  }
}

TEST_F(Import, CyclesAndUndefinedInputs) {
  graph().mutable_node(0)->set_input(0, "Relu_1");
  expect_refused(ErrorCode::bad_model, "node 'Add_0' (Add) is in a cycle");
  graph().mutable_node(0)->set_input(0, "ghost");
  expect_refused(ErrorCode::bad_model, "node 'Add_0' (Add): 'ghost' is never defined");
}

TEST_F(Import, WeightsThatFitNoBatchAreRefusedAtLoad) {
  model_.output(model_.node("Conv", {model_.input({-1, 3, 4, 4}), model_.weights({2, 5, 1, 1})}));
  expect_refused(ErrorCode::bad_model, "node 'Conv_2' (Conv): weights [2, 5, 1, 1]");
}

TEST_F(Import, ABatchBakedIntoAReshapeLoads) {
  model_.output(model_.node("Reshape", {model_.input({-1, 3}), model_.integers({4, 3})}));
  EXPECT_THAT(plan(Model::load(save()), {{Shape{2}, Shape{4, 3}}}).output_shapes[1],
              ElementsAre(4, 3));
}

TEST_F(Import, EveryUnsupportedNodeIsListedAtOnce) {
  const std::string unknown = model_.node("Mystery", {model_.node("Mystery", {"x0"})});
  model_.output(model_.node("Conv", {unknown, model_.weights({1, 1, 1, 1, 1, 1})}));
  model_.output(model_.node("Relu", {model_.input({-1}, DataType::int32)}));
  model_.output(model_.node("Relu", {"x0"}, {{"from_the_future", 1}}));
  model_.output(model_.node("Add", {"x0", model_.weights({2})}));
  graph().mutable_initializer(2)->set_data_type(onnx::TensorProto::COMPLEX64);
  model_.node("Unused", {"x0"});
  expect_refused(ErrorCode::unsupported_model,
                 "6 nodes cannot run. Add 'Add_7': complex64 data is not supported; "
                 "Conv 'Conv_4': a 4-dimensional window is not supported; "
                 "Mystery 'Mystery_2', 'Mystery_3': the operator is not supported; "
                 "Relu 'Relu_5': int32 data is not supported; "
                 "Relu 'Relu_6': the attribute 'from_the_future' is not supported");
  EXPECT_THAT(
      inspect(save()).unsupported,
      testing::AllOf(testing::SizeIs(6),
                     testing::Contains(Field(&Inspection::UnsupportedNode::name, "Conv_4"))));
}

TEST_F(Import, AnExtraInputIsNotMistakenForAFusedOne) {
  model_.output(model_.node("MatMul", {"x0", model_.weights({2, 2}), "x0"}));
  expect_refused(ErrorCode::unsupported_model, "MatMul 'MatMul_2': input 2 is not supported");
}

TEST_F(Import, AnOperatorOfAnotherDomainIsNotMistakenForOurs) {
  graph().mutable_node(1)->set_domain("com.example");
  expect_refused(ErrorCode::unsupported_model, "com.example.Relu 'Relu_1'");
}

TEST_F(Import, QuantisationIsLeftOnlyAroundFloatOperators) {
  ModelBuilder model;
  const std::string scale = model.scalar(0.1F);
  const std::string zero = model.constant(make_tensor<std::int8_t>({3}, {}));
  const std::string weights = model.constant(Tensor(DataType::int8, {2, 2, 1, 1}));
  std::string x = model.node("Transpose", {model.input({1, 4, 4, 2}, DataType::int8)},
                             {{"perm", Shape{0, 3, 1, 2}}});
  x = model.node("QLinearConv", {x, scale, zero, weights, scale, zero, scale, zero});
  x = model.node("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}});
  model.output(model.node("Flatten", {x}), DataType::int8);

  const Graph graph = load_network(folder_.write("bytes.onnx", model.bytes()), {}).graph;
  std::vector<std::string> path;  // From the input to the output.
  ValueId value = graph.inputs[0];
  for (const Node& node : graph.nodes) {
    if (node.input(0) != value) continue;
    path.push_back(node.op);
    value = node.outputs[0];
  }
  const std::string from = "DequantizeLinear";
  const std::string to = "QuantizeLinear";
  EXPECT_THAT(path, ElementsAre(from, "Transpose", to, from, "Conv", to, from, "MaxPool", to, from,
                                "Flatten", to));
}

}  // namespace
}  // namespace infer::test
