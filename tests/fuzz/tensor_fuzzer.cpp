// Any bytes as a .npy or .pb file. What is read must come back unchanged from a file of our own.
#include <cstdlib>

#include "base/file.h"
#include "engine/graph/npy.h"
#include "engine/graph/tensor_type.h"
#include "engine/onnx/tensors.h"
#include "support/scratch_folder.h"

extern "C" int LLVMFuzzerTestOneInput(const std::byte* data, std::size_t size) {
  static infer::test::ScratchFolder folder;
  static const auto path = folder.write("weights", std::string(4096, '\2'));
  const std::string bytes(infer::as_text({data, size}));
  std::optional<infer::Tensor> tensor;
  try {
    tensor =
        infer::is_npy(bytes) ? infer::parse_npy(bytes) : infer::parse_tensor_proto(bytes, path);
  } catch (const infer::Error&) {
    return 0;
  }
  if (!tensor) return 0;
  const infer::Tensor again =
      infer::parse_npy(infer::npy_header(type_of(*tensor)).append(infer::as_text(tensor->bytes())));
  if (type_of(again) != type_of(*tensor) || !std::ranges::equal(again.bytes(), tensor->bytes())) {
    std::abort();
  }
  return 0;
}
