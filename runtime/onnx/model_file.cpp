#include "onnx/model_file.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>

#include "base/file.h"
#include "ops/operator.h"

namespace infer {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

/// Says what a file that is no model is instead.
[[noreturn]] void fail_to_parse(std::string_view head) {
  const std::string_view mistake = failed_download(head);
  require(mistake.empty(), "not an ONNX model: the file is {}", mistake);
  const auto has = [&](std::size_t offset, std::string_view magic) {
    return head.size() >= offset && head.substr(offset).starts_with(magic);
  };
  std::string_view format;
  if (has(0, "PK\x03\x04")) format = "a zip archive, such as a PyTorch or Keras checkpoint";
  if (has(0, "\x89HDF")) format = "a Keras HDF5 model";
  if (has(4, "TFL3")) format = "a TensorFlow Lite model";
  if (has(8, "{\"")) format = "a safetensors checkpoint";
  require(format.empty(), "not an ONNX model: the file is {}; export it to ONNX first", format);
  // Every writer starts with the IR version, which is field 1 and a varint.
  require(!has(0, "\x08"), "the ONNX model is truncated or damaged");
  fail(ErrorCode::bad_model, "not an ONNX model");
}

/// Merges all that is left of `input` into `message`, but for the field `number`: `divert` must
/// read each occurrence of that, and gets its length. Both return false for damaged input.
template <typename Divert>
bool merge_except(io::CodedInputStream& input, google::protobuf::MessageLite& message, int number,
                  Divert divert) {
  std::string others;
  {
    io::StringOutputStream sink(&others);
    io::CodedOutputStream output(&sink);
    while (const std::uint32_t tag = input.ReadTag()) {
      if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
        if (!Wire::SkipField(&input, tag, &output)) return false;
        continue;
      }
      int length = 0;
      if (!input.ReadVarintSizeAsInt(&length)) return false;
      const int64_t end = int64_t{input.CurrentPosition()} + length;
      const auto outer = input.PushLimit(length);
      if (!divert(length) || input.CurrentPosition() != end) return false;
      input.PopLimit(outer);
    }
  }
  return input.ConsumedEntireMessage() && message.MergeFromString(others);
}

bool parse(io::CodedInputStream& input, Slab& slab, ModelFile& model) {
  const auto read_raw_data = [&](int length) {
    if (length > input.BytesUntilLimit()) return false;
    model.raw_data.back() = slab.allocate(length);
    return input.ReadRaw(model.raw_data.back()->bytes.data(), length);
  };
  const auto read_initializer = [&](int) {
    model.raw_data.emplace_back();
    return merge_except(input, *model.proto.mutable_graph()->add_initializer(),
                        onnx::TensorProto::kRawDataFieldNumber, read_raw_data);
  };
  const auto read_graph = [&](int) {
    return merge_except(input, *model.proto.mutable_graph(),
                        onnx::GraphProto::kInitializerFieldNumber, read_initializer);
  };
  return merge_except(input, model.proto, onnx::ModelProto::kGraphFieldNumber, read_graph);
}

}  // namespace

ModelFile read_model_file(const std::filesystem::path& path, Slab& slab) {
  const InputFile file(path);
  if (file.size() > std::numeric_limits<int>::max()) {
    fail(ErrorCode::limit_exceeded, "the file is past protobuf's limit of 2 GiB");
  }
  // The head is kept for the message, since a pipe cannot be read twice.
  const std::string head = file.read(256);
  io::ArrayInputStream start(head.data(), static_cast<int>(head.size()));
  io::FileInputStream rest(file.descriptor(), 1 << 17);
  std::array<io::ZeroCopyInputStream*, 2> parts{&start, &rest};
  io::ConcatenatingInputStream stream(parts.data(), parts.size());
  io::CodedInputStream input(&stream);
  ModelFile model;
  // The opsets follow the graph, so a file that was cut between two fields lacks them.
  if (!parse(input, slab, model) || !model.proto.has_graph() ||
      model.proto.opset_import().empty()) {
    fail_to_parse(head);
  }
  return model;
}

}  // namespace infer
