// Views of Python's memory. Each keeps that memory in place, and must die with the GIL held.
#pragma once

#include <memory>

#include "binding.h"

namespace infer::python {

/// An object's buffer, as bytes, memoryview, mmap and NumPy's arrays have.
class View {
 public:
  /// `flags` are PyObject_GetBuffer's. Throws Python's own error if the object has no such buffer.
  explicit View(nb::handle object, int flags = PyBUF_SIMPLE);

  const Py_buffer* operator->() const { return buffer_.get(); }
  [[nodiscard]] Bytes bytes() const {
    return {buffer_->buf, static_cast<std::size_t>(buffer_->len)};
  }

 private:
  std::shared_ptr<Py_buffer> buffer_;
};

/// Copies only an array that is not dense, aligned and in the host's byte order, and one of float16
/// for a model that declares that. Nested lists get the declared type.
Tensor input_tensor(nb::handle array, const TensorInfo& declared);

/// Never copies, and throws if that is not possible.
Tensor output_tensor(nb::handle array, const TensorInfo& declared);

/// The array shares the tensor's elements.
nb::object to_array(Tensor tensor);

// These copy. An image is (height, width), or (height, width, 3 or 4).
nb::object to_array(const Image& image);
nb::object to_array(const std::vector<float>& numbers);

nb::object to_dtype(DataType type);

}  // namespace infer::python
