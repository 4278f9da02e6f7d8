// Tensor::load and Tensor::save.
#include "base/draft.h"
#include "base/error.h"
#include "base/file.h"
#include "engine/graph/npy.h"
#include "engine/onnx/tensors.h"
#include "infer/tensor.h"

namespace infer {

Tensor Tensor::load(const std::filesystem::path& path) {
  constexpr std::size_t max_file_bytes = std::size_t{2} << 30U;
  return about(path.string(), [&] {
    const std::string bytes = InputFile(path).read_all(max_file_bytes);
    try {
      if (is_npy(bytes)) return parse_npy(bytes);
      if (auto tensor = parse_tensor_proto(bytes, path)) return *tensor;
    } catch (const Error& error) {
      if (error.code() == ErrorCode::limit_exceeded || error.code() == ErrorCode::out_of_memory)
        throw;
      throw Error(ErrorCode::bad_input, error.what());
    }
    const std::string_view mistake = failed_download(bytes);
    fail(ErrorCode::bad_input, "the file is {}",
         mistake.empty() ? "neither a .npy array nor an ONNX TensorProto" : mistake);
  });
}

std::string Tensor::to_npy() const {
  return guarded([&] { return npy_header({type_, shape_}).append(as_text(bytes())); });
}

void Tensor::save(const std::filesystem::path& path) const {
  about(path.string(), [&] {
    replace_file(path, {as_bytes(npy_header({type_, shape_})), bytes()});
  });
}

}  // namespace infer
