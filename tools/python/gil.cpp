#include "gil.h"

#include "binding.h"

namespace infer::python {
namespace {

thread_local std::vector<std::pair<LogLevel, std::string>> held_messages;

}  // namespace

// A signal that came during the work would otherwise be raised within the log, whose errors must
// not cost an answer.
void pass_messages_on() {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  for (const auto& [level, message] : std::exchange(held_messages, {})) {
    if (surviving_exit(PyErr_CheckSignals) != 0) throw nb::python_error();
    try {
      call("infer._types", "log", level == LogLevel::notice, text(message));
    } catch (nb::python_error& error) {
      if (!error.matches(PyExc_Exception)) throw;
      error.discard_as_unraisable("infer's log");
    }
  }
}

void hold_message(LogLevel level, std::string_view message) {
  held_messages.emplace_back(level, message);
}

}  // namespace infer::python
