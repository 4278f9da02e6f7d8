#include "gil.h"

#include "binding.h"

namespace infer::python {
namespace {

using Messages = std::vector<std::pair<LogLevel, std::string>>;

/// A plain pointer, since MinGW frees a thread's variables before it runs their destructors.
thread_local Messages* held_messages = nullptr;

}  // namespace

// A signal that came during the work would otherwise be raised within the log, whose errors must
// not cost an answer.
void pass_messages_on() {
  if (PyErr_Occurred() != nullptr) throw nb::python_error();
  const std::unique_ptr<Messages> messages(std::exchange(held_messages, nullptr));
  if (!messages) return;
  for (const auto& [level, message] : *messages) {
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
  if (held_messages == nullptr) held_messages = new Messages;
  held_messages->emplace_back(level, message);
}

}  // namespace infer::python
