#include "base/os/signals.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>
#include <thread>

#include "base/os/process.h"
#include "base/os/windows/children.h"

// Windows has console events in place of signals, and runs each one's handler in a new thread.
namespace infer {
namespace {

std::atomic<bool> is_interrupted = false;
std::atomic<int> deferrals = 0;
HANDLE reload_event = nullptr;

BOOL end_tidily(DWORD /*event*/) {
  is_interrupted = true;
  while (deferrals > 0) Sleep(1);
  restore_console();
  end_at_once(CONTROL_C_EXIT);
}

/// Ctrl-C is SIGINT already. When the console closes, Windows ends the process as this returns.
BOOL raise_sigterm(DWORD event) {
  if (event == CTRL_C_EVENT) return FALSE;
  std::raise(SIGTERM);
  if (event != CTRL_BREAK_EVENT) sleep_for_ever();
  return TRUE;
}

/// An event that the user's other processes can set, such as Global\infer-reload-1234.
HANDLE make_event(std::string_view request) {
  HANDLE event =
      CreateEventW(nullptr, FALSE, FALSE,
                   to_utf16(fmt::format(R"(Global\infer-{}-{})", request, process_id())).c_str());
  require(event != nullptr);
  return event;
}

}  // namespace

struct BlockSignals::Mask {};
BlockSignals::BlockSignals() = default;
BlockSignals::~BlockSignals() = default;

void sleep_for_ever() {
  while (true) Sleep(INFINITE);
}

void end_tidily_on_signals() { SetConsoleCtrlHandler(end_tidily, TRUE); }

DeferSignals::DeferSignals() {
  ++deferrals;
  if (!is_interrupted) return;
  --deferrals;
  sleep_for_ever();
}

DeferSignals::~DeferSignals() { --deferrals; }

// Such writes only ever fail.
void survive_closed_pipes() {}
void survive_file_size_limit() {}

void hold_reload_requests() {
  reload_event = make_event("reload");
  SetConsoleCtrlHandler(raise_sigterm, TRUE);
  std::thread([drain = make_event("drain")] {
    while (WaitForSingleObject(drain, INFINITE) == WAIT_OBJECT_0) std::raise(SIGTERM);
  }).detach();
}

bool await_reload_request(std::chrono::seconds time) {
  return WaitForSingleObject(reload_event, static_cast<DWORD>(time.count() * 1000)) ==
         WAIT_OBJECT_0;
}

void request_reload() { SetEvent(reload_event); }

}  // namespace infer
