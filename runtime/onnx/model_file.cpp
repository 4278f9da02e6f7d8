#include "onnx/model_file.h"

#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <array>
#include <utility>

#include "base/file.h"
#include "base/sizes.h"
#include "onnx/census.h"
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

/// Parses a model, but sends the bytes of its initializers to a slab. Damage gives false.
class Parser {
 public:
  /// `end` is where a regular file ends, and 0 for any other.
  Parser(io::CodedInputStream& input, Slab& slab, const ModelLimits& limits, int64_t end)
      : input_(input), slab_(slab), limits_(limits), budget_(limits), end_(end) {}

  bool parse(ModelFile& model) {
    const auto read_raw_data = [&](int length) {
      if (std::cmp_greater(length, limits_.tensor_bytes)) {
        fail_past_limit("a weight", length, limits_.tensor_bytes, "one tensor");
      }
      model.raw_data.back() = slab_.allocate(length);
      return input_.ReadRaw(model.raw_data.back()->bytes.data(), length);
    };
    const auto read_initializer = [&](int) {
      model.raw_data.emplace_back();
      return merge_except(*model.proto.mutable_graph()->add_initializer(), Message::tensor,
                          onnx::TensorProto::kRawDataFieldNumber, read_raw_data);
    };
    const auto read_graph = [&](int) {
      return merge_except(*model.proto.mutable_graph(), Message::graph,
                          onnx::GraphProto::kInitializerFieldNumber, read_initializer);
    };
    const bool is_whole =
        merge_except(model.proto, Message::model, onnx::ModelProto::kGraphFieldNumber, read_graph);
    model.bytes = input_.CurrentPosition();
    return is_whole;
  }

 private:
  /// Merges all that is left of the input into `message`, but for the field `number`: `divert` must
  /// read each occurrence of that, and gets its length.
  template <typename Divert>
  bool merge_except(google::protobuf::MessageLite& message, Message kind, int number,
                    Divert divert) {
    std::string others;
    while (const std::uint32_t tag = input_.ReadTag()) {
      if (tag != Wire::MakeTag(number, Wire::WIRETYPE_LENGTH_DELIMITED)) {
        if (!copy_field(tag, kind, others)) return false;
        continue;
      }
      budget_.count_parts(1);
      int length = 0;
      if (!input_.ReadVarintSizeAsInt(&length) || !has_room_for(length)) return false;
      const int64_t end = int64_t{input_.CurrentPosition()} + length;
      const auto outer = input_.PushLimit(length);
      if (!divert(length) || input_.CurrentPosition() != end) return false;
      input_.PopLimit(outer);
    }
    io::CodedInputStream rest(reinterpret_cast<const std::uint8_t*>(others.data()),
                              static_cast<int>(others.size()));
    // The census has held branches to their limit. Each is three messages deep.
    rest.SetRecursionLimit(100 +
                           3 * static_cast<int>(std::min<std::size_t>(limits_.nesting, 1000)));
    return input_.ConsumedEntireMessage() && message.MergeFromCodedStream(&rest);
  }

  bool copy_field(std::uint32_t tag, Message kind, std::string& others) {
    field_.clear();
    {
      io::StringOutputStream sink(&field_);
      io::CodedOutputStream output(&sink);
      if (!Wire::SkipField(&input_, tag, &output) || !has_room_for(0)) return false;
    }
    take_census(field_, kind, budget_);
    others += field_;
    return true;
  }

  [[nodiscard]] bool has_room_for(int length) const {
    const int64_t end = int64_t{input_.CurrentPosition()} + length;
    const int room = input_.BytesUntilLimit();
    if ((end_ > 0 && end > end_) || (room >= 0 && length > room)) return false;
    check_file_size(end, limits_);
    return true;
  }

  io::CodedInputStream& input_;
  Slab& slab_;
  const ModelLimits& limits_;
  Budget budget_;
  int64_t end_;
  std::string field_;
};

/// Returns `size`, which is 0 for a pipe.
int checked_size(std::size_t size, const ModelLimits& limits) {
  check_file_size(size, limits);
  if (size > std::numeric_limits<int>::max()) {
    fail(ErrorCode::limit_exceeded, "the file is past protobuf's limit of 2 GiB");
  }
  return static_cast<int>(size);
}

ModelFile parse(io::ZeroCopyInputStream& stream, int size, std::string_view head, Slab& slab,
                const ModelLimits& limits) {
  io::CodedInputStream input(&stream);
  ModelFile model;
  // The opsets follow the graph, so a file that was cut between two fields lacks them.
  if (!Parser(input, slab, limits, size).parse(model) || !model.proto.has_graph() ||
      model.proto.opset_import().empty()) {
    fail_to_parse(head);
  }
  return model;
}

}  // namespace

void check_file_size(std::size_t bytes, const ModelLimits& limits) {
  if (bytes > limits.file_bytes) {
    fail_past_limit("the model", bytes, limits.file_bytes, "its files");
  }
}

ModelFile read_model_file(const ModelSource& source, Slab& slab, const ModelLimits& limits) {
  if (source.bytes) {
    const int size = checked_size(source.bytes->size(), limits);
    io::ArrayInputStream stream(source.bytes->data(), size);
    return parse(stream, size, as_text(*source.bytes), slab, limits);
  }
  const InputFile file(source.path);
  const int size = checked_size(file.size(), limits);
  // The head is kept for the message, since a pipe cannot be read twice.
  const std::string head = file.read(256);
  io::ArrayInputStream start(head.data(), static_cast<int>(head.size()));
  io::FileInputStream rest(file.descriptor(), 1 << 17);
  std::array<io::ZeroCopyInputStream*, 2> parts{&start, &rest};
  io::ConcatenatingInputStream stream(parts.data(), parts.size());
  return parse(stream, size, head, slab, limits);
}

}  // namespace infer
