#include "interruption.h"

#include "gil.h"

namespace infer::python {
namespace {

using Clock = StopWhen::Clock;

/// Taking the GIL may cost 5 ms while other threads compute.
constexpr std::chrono::milliseconds poll_interval{50};

bool is_main_thread() {
  thread_local const bool is_main = [] {
    const nb::module_ threading = nb::module_::import_("threading");
    return threading.attr("main_thread")().attr("ident").equal(threading.attr("get_ident")());
  }();
  return is_main;
}

bool is_set(nb::handle event) { return !event.is_none() && nb::bool_(event.attr("is_set")()); }

Clock::time_point deadline_after(std::optional<double> seconds) {
  constexpr double forever = 1e9;
  if (!seconds || *seconds > forever) return Clock::time_point::max();
  if (!(*seconds >= 0)) throw Error(ErrorCode::bad_argument, "the timeout must be 0 or more");
  return Clock::now() +
         std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(*seconds));
}

}  // namespace

Interruption::Interruption(nb::handle event, std::optional<double> timeout)
    : event_(event),
      takes_signals_(is_main_thread()),
      has_stopped_(is_set(event)),
      next_poll_(Clock::now() + poll_interval),
      late_(deadline_after(timeout)),
      asked_([this] { return poll(); }) {}

bool Interruption::poll() {
  if (has_stopped_ || (!takes_signals_ && event_.is_none()) || Clock::now() < next_poll_)
    return has_stopped_;
  const PyGILState_STATE state = surviving_exit(PyGILState_Ensure);
  has_stopped_ = PyErr_Occurred() != nullptr || surviving_exit(PyErr_CheckSignals) != 0;
  try {
    has_stopped_ = has_stopped_ || surviving_exit([&] { return is_set(event_); });
  } catch (nb::python_error& error) {
    error.restore();
    has_stopped_ = true;
  }
  PyGILState_Release(state);
  next_poll_ = Clock::now() + poll_interval;
  return has_stopped_;
}

}  // namespace infer::python
