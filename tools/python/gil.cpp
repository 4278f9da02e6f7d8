#include "gil.h"

#include "binding.h"

namespace infer::python {
namespace {

thread_local std::vector<std::pair<LogLevel, std::string>> held_messages;

}  // namespace

ReleasedGil::~ReleasedGil() {
  surviving_exit([&] { PyEval_RestoreThread(state_); });
  for (const auto& [level, message] : std::exchange(held_messages, {})) {
    try {
      call("infer._types", "log", level == LogLevel::notice, text(message));
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("infer's log");  // A broken handler must not cost an answer.
    }
  }
}

void ReleasedGil::log(LogLevel level, std::string_view message) {
  held_messages.emplace_back(level, message);
}

}  // namespace infer::python
