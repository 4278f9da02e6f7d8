#include "binding.h"

namespace infer::python {
namespace {

void translate(const std::exception_ptr& exception, void* /*payload*/) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    const nb::object raised = to_python(error);
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

}  // namespace

nb::str text(std::string_view bytes) {
  return nb::str(nb::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "backslashreplace"));
}

nb::object to_python(const Error& error) {
  return call("infer._types", "Error", to_string(error.code()), text(error.what()));
}

nb::object to_python(const Placement& placement) {
  return call("infer._types", "Placement", placement.device, text(placement.reason));
}

}  // namespace infer::python

NB_MODULE(_native, module) {  // NOLINT
  // A daemon thread may well hold a model at exit.
  nanobind::set_leak_warnings(false);
  nanobind::register_exception_translator(infer::python::translate);
  module.attr("__version__") = infer::version();
  infer::python::bind_models(module);
  infer::python::bind_pictures(module);
  infer::python::bind_moderators(module);
  infer::python::bind_options(module);
}
