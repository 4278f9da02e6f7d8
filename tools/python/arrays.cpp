#include "arrays.h"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <array>
#include <bit>

namespace infer::python {
namespace {

struct Element {
  DataType type;
  nb::dlpack::dtype dtype;
};

constexpr std::array elements{Element{DataType::float32, nb::dtype<float>()},
                              Element{DataType::float64, nb::dtype<double>()},
                              Element{DataType::int8, nb::dtype<std::int8_t>()},
                              Element{DataType::uint8, nb::dtype<std::uint8_t>()},
                              Element{DataType::int32, nb::dtype<std::int32_t>()},
                              Element{DataType::int64, nb::dtype<std::int64_t>()},
                              Element{DataType::boolean, nb::dtype<bool>()}};

nb::module_ numpy() { return nb::module_::import_("numpy"); }

/// Nothing unless the array is dense and aligned, with elements of a type that infer has.
template <typename Byte, typename... Constraints>
std::optional<Tensor> tensor_over(nb::handle object) {
  nb::ndarray<nb::c_contig, nb::device::cpu, Constraints...> array;
  if (!nb::try_cast(object, array, /*convert=*/false)) return std::nullopt;
  const auto element = std::ranges::find(elements, array.dtype(), &Element::dtype);
  if (element == elements.end() ||
      std::bit_cast<std::uintptr_t>(array.data()) % array.itemsize() != 0) {
    return std::nullopt;
  }
  return Tensor(element->type, Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                std::span(static_cast<Byte*>(array.data()), array.nbytes()),
                std::make_shared<decltype(array)>(array));
}

}  // namespace

View::View(nb::handle object, int flags)
    : buffer_(new Py_buffer{}, [](Py_buffer* buffer) {
        PyBuffer_Release(buffer);
        delete buffer;
      }) {
  if (PyObject_GetBuffer(object.ptr(), buffer_.get(), flags) != 0) throw nb::python_error();
}

Tensor input_tensor(nb::handle array, const TensorInfo& declared) {
  if (auto tensor = tensor_over<const std::byte, nb::ro>(array)) return *tensor;
  const bool is_list = nb::isinstance<nb::list>(array) || nb::isinstance<nb::tuple>(array);
  const nb::object given =
      numpy().attr("asarray")(array, is_list ? to_dtype(declared.type) : nb::none());
  if (declared.is_half && given.attr("dtype").equal(numpy().attr("float16")))
    return input_tensor(given.attr("astype")("float32", "C"), declared);
  const nb::object dtype = given.attr("dtype").attr("newbyteorder")("=");
  if (auto tensor = tensor_over<const std::byte, nb::ro>(given.attr("astype")(dtype, "C"))) {
    return *tensor;
  }
  throw Error(ErrorCode::bad_input, std::string("no model takes an array of ") +
                                        nb::str(dtype).c_str() + "; convert it with astype()");
}

Tensor output_tensor(nb::handle array, const TensorInfo& declared) {
  if (auto tensor = tensor_over<std::byte>(array)) return *tensor;
  throw Error(
      ErrorCode::bad_argument,
      "output '" + declared.name + "' must be a writable, C-contiguous array of the model's type");
}

nb::object to_array(Tensor tensor) {
  auto* held = new Tensor(std::move(tensor));
  const nb::capsule owner(held, [](void* self) noexcept { delete static_cast<Tensor*>(self); });
  const std::vector<std::size_t> shape(held->shape().begin(), held->shape().end());
  return nb::ndarray<nb::numpy>(held->mutable_bytes().data(), shape.size(), shape.data(), owner,
                                nullptr,
                                std::ranges::find(elements, held->type(), &Element::type)->dtype)
      .cast();
}

nb::object to_dtype(DataType type) { return numpy().attr("dtype")(to_string(type)); }

nb::object to_array(const Image& image) {
  Tensor tensor(DataType::uint8, image.channels() == 1
                                     ? Shape{image.height, image.width}
                                     : Shape{image.height, image.width, image.channels()});
  std::ranges::copy(image.pixels, tensor.mutable_values<std::uint8_t>().begin());
  return to_array(std::move(tensor));
}

nb::object to_array(const std::vector<float>& numbers) {
  Tensor tensor(DataType::float32, {std::ssize(numbers)});
  std::ranges::copy(numbers, tensor.mutable_values<float>().begin());
  return to_array(std::move(tensor));
}

}  // namespace infer::python
