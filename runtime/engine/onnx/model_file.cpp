#include "engine/onnx/model_file.h"

#include <algorithm>
#include <limits>
#include <protozero/varint.hpp>

#include "base/file.h"
#include "base/sizes.h"
#include "engine/onnx/decoder.h"
#include "engine/ops/operator.h"

namespace infer {
namespace {

using proto::Decoder;
using Damage = protozero::exception;

constexpr std::size_t head_size = 256;

/// Throws, and names the file's real format if its first bytes show it.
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
  require(!has(4, "ORTM"),
          "not an ONNX model: the file is in ONNX Runtime's own format; give the .onnx file that "
          "it was made from");
  if (has(8, "{\"")) format = "a safetensors checkpoint";
  require(format.empty(),
          "not an ONNX model: the file is {}; export it to ONNX first, as export.py does for timm, "
          "torchvision and Keras",
          format);
  // Every writer starts with the IR version, which is field 1 and a varint.
  require(!has(0, "\x08"), "the ONNX model is truncated or damaged");
  fail(ErrorCode::bad_model, "not an ONNX model");
}

/// The bytes of a source, in order. A read past their end throws Damage.
class Stream {
 public:
  explicit Stream(const ModelSource& source) {
    if (source.bytes) {
      unread_ = as_text(*source.bytes);
    } else {
      file_.emplace(source.path);
      refill();
    }
  }

  /// 0 for a pipe.
  [[nodiscard]] std::size_t size() const {
    return file_ ? file_->size() : position_ + unread_.size();
  }
  [[nodiscard]] std::size_t position() const { return position_; }
  [[nodiscard]] std::string_view peek(std::size_t most) const { return unread_.substr(0, most); }

  bool at_end() {
    if (unread_.empty()) refill();
    return unread_.empty();
  }

  /// `text` grows only as bytes arrive, so a false `count` cannot force a large allocation.
  void append(std::size_t count, std::string& text) {
    while (count > 0) {
      if (at_end()) throw Damage();
      const std::string_view part = take(count);
      text += part;
      count -= part.size();
    }
  }

  /// What is not in the buffer already goes straight from the file to `bytes`.
  void read(std::span<std::byte> bytes) {
    const auto buffered = as_bytes(take(bytes.size()));
    const auto rest = bytes.subspan(buffered.size());
    std::ranges::copy(buffered, bytes.begin());
    if (!rest.empty() && (!file_ || file_->read(rest) != rest.size())) throw Damage();
    position_ += rest.size();
  }

 private:
  std::string_view take(std::size_t most) {
    const std::string_view part = peek(most);
    unread_.remove_prefix(part.size());
    position_ += part.size();
    return part;
  }

  void refill() {
    constexpr std::size_t buffer_size = 1U << 14U;
    if (file_) unread_ = buffer_ = file_->read(buffer_size);
  }

  std::optional<InputFile> file_;
  std::string buffer_;
  std::string_view unread_;
  std::size_t position_ = 0;
};

/// Feeds the decoder one field at a time, and reads initializers' bytes straight into their final
/// memory. So the file is never in memory as a whole, and reading stops as soon as a limit is
/// passed.
class Parser {
 public:
  Parser(Stream& stream, Slab& slab, const ModelLimits& limits)
      : stream_(stream), limits_(limits), decoder_(slab, limits) {}

  proto::Model parse() {
    proto::Model model;
    const std::size_t end = stream_.size() > 0 ? stream_.size() : unknown;
    merge_except(model, end, Decoder::graph_of_model, [&](std::size_t graph_end) {
      if (!model.graph) model.graph.emplace();
      merge_except(*model.graph, graph_end, Decoder::initializer_of_graph,
                   [&](std::size_t tensor_end) { read_initializer(*model.graph, tensor_end); });
    });
    // The opsets follow the graph, so a file that was cut between two fields lacks them.
    if (!model.graph || model.opsets.empty()) throw Damage();
    return model;
  }

 private:
  static constexpr std::size_t unknown = std::numeric_limits<std::size_t>::max();

  void read_initializer(proto::Graph& graph, std::size_t end) {
    proto::Tensor& tensor = decoder_.add(graph.initializers);
    merge_except(tensor, end, Decoder::raw_data_of_tensor, [&](std::size_t data_end) {
      tensor.raw_data = decoder_.allocate_raw_data(data_end - stream_.position());
      stream_.read(tensor.raw_data->bytes);
    });
  }

  /// Merges the fields before the position `end` into `message`, except for the field `number`. For
  /// each occurrence of that field it calls `divert(field_end)`, which must read the field.
  template <typename Message, typename Divert>
  void merge_except(Message& message, std::size_t end, std::uint32_t number, Divert divert) {
    using protozero::pbf_wire_type;
    while (stream_.position() < end && !(end == unknown && stream_.at_end())) {
      field_.clear();
      const std::uint64_t key = copy_varint();
      const std::uint64_t length = length_of(static_cast<pbf_wire_type>(key % 8));
      if (stream_.position() > end || length > end - stream_.position()) throw Damage();
      check_file_size(stream_.position() + length, limits_);
      if (key == protozero::tag_and_type(number, pbf_wire_type::length_delimited)) {
        divert(stream_.position() + length);
      } else {
        stream_.append(length, field_);
        decoder_.merge(field_, message);
      }
    }
  }

  /// Copies the varint that follows a field's key, if any, and returns the bytes left in the field.
  std::uint64_t length_of(protozero::pbf_wire_type type) {
    switch (type) {
      case protozero::pbf_wire_type::varint: copy_varint(); return 0;
      case protozero::pbf_wire_type::fixed32: return 4;
      case protozero::pbf_wire_type::fixed64: return 8;
      case protozero::pbf_wire_type::length_delimited: {
        const std::uint64_t length = copy_varint();
        if (length <= std::numeric_limits<std::int32_t>::max()) return length;
        [[fallthrough]];
      }
      default: throw Damage();
    }
  }

  std::uint64_t copy_varint() {
    const std::size_t start = field_.size();
    do {
      stream_.append(1, field_);
    } while ((field_.back() & 0x80) != 0 && field_.size() - start < protozero::max_varint_length);
    const char* first = field_.data() + start;
    return protozero::decode_varint(&first, field_.data() + field_.size());
  }

  Stream& stream_;
  const ModelLimits& limits_;
  Decoder decoder_;
  std::string field_;
};

}  // namespace

void check_file_size(std::size_t bytes, const ModelLimits& limits) {
  if (bytes > limits.file_bytes) {
    fail_past_limit("the model", bytes, limits.file_bytes, "its files");
  }
}

ModelFile read_model_file(const ModelSource& source, Slab& slab, const ModelLimits& limits) {
  Stream stream(source);
  check_file_size(stream.size(), limits);
  if (stream.size() > std::numeric_limits<std::int32_t>::max()) {
    fail(ErrorCode::limit_exceeded, "the file is past protobuf's limit of 2 GiB");
  }
  const std::string head(stream.peek(head_size));  // For the message: a pipe is read only once.
  try {
    return {Parser(stream, slab, limits).parse(), stream.position()};
  } catch (const Damage&) {
    fail_to_parse(head);
  }
}

}  // namespace infer
