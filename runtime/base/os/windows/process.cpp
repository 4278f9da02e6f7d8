#include "base/os/process.h"

#include <array>
#include <atomic>
#include <csignal>
#include <memory>

#include "base/error.h"
#include "base/os/environment.h"
#include "base/os/signals.h"
#include "base/os/windows/children.h"
#include "base/os/windows/pipe.h"

namespace infer {
namespace {

/// Quotes a word so that the C library's parser gives it back. Backslashes are doubled only before
/// a quotation mark.
std::string quoted_word(std::string_view word) {
  std::string text = "\"";
  std::size_t backslashes = 0;
  for (const char c : word) {
    if (c == '"') text.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    text += c;
  }
  return text.append(backslashes, '\\') + '"';
}

/// Limits a job, whose processes end when it is closed. A `memory` of 0 is no limit.
bool limit_job(const File& job, bool is_confined, std::size_t memory = 0) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE |
                                            JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
                                            (is_confined ? JOB_OBJECT_LIMIT_ACTIVE_PROCESS : 0) |
                                            (memory > 0 ? JOB_OBJECT_LIMIT_PROCESS_MEMORY : 0);
  limits.BasicLimitInformation.ActiveProcessLimit = 1;
  limits.ProcessMemoryLimit = memory;
  return SetInformationJobObject(handle_of(job), JobObjectExtendedLimitInformation, &limits,
                                 sizeof limits) != 0;
}

File make_job(bool is_confined) {
  File job = owning(CreateJobObjectW(nullptr, nullptr));
  require(job.is_open() && limit_job(job, is_confined));
  return job;
}

struct Inheritance {
  /// The only handles that the child gets. With none, it gets all that are inheritable.
  std::vector<HANDLE> handles{};
  std::array<HANDLE, 3> streams{};
  /// Each variable ends with a NUL. With none, the child gets all of ours.
  std::wstring variables{};
  /// A child without one gets no Ctrl-C, and opens no window.
  bool has_console = false;
};

/// Returns the handle of the process, which is in the job before it runs.
std::int64_t spawn(const Child::Command& command, const File& job, Inheritance given) {
  const std::filesystem::path program = std::filesystem::path(command.program) += ".exe";
  std::string words = quoted_word(program.string());
  for (const std::string& argument : command.arguments) words += ' ' + quoted_word(argument);

  SIZE_T size = 0;
  InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> storage(size);
  auto* const list = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage.data());
  require(InitializeProcThreadAttributeList(list, 1, 0, &size));
  const std::unique_ptr<_PROC_THREAD_ATTRIBUTE_LIST, decltype(&DeleteProcThreadAttributeList)>
      attributes(list, DeleteProcThreadAttributeList);
  for (HANDLE handle : given.handles)
    require(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT));
  require(given.handles.empty() ||
          UpdateProcThreadAttribute(list, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                    given.handles.data(), given.handles.size() * sizeof(HANDLE),
                                    nullptr, nullptr));

  STARTUPINFOEXW startup{};
  startup.StartupInfo.cb = sizeof startup;
  startup.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  startup.StartupInfo.hStdInput = given.streams[0];
  startup.StartupInfo.hStdOutput = given.streams[1];
  startup.StartupInfo.hStdError = given.streams[2];
  startup.lpAttributeList = list;
  PROCESS_INFORMATION child{};
  require(CreateProcessW(program.c_str(), to_utf16(words).data(), nullptr, nullptr, TRUE,
                         CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT |
                             EXTENDED_STARTUPINFO_PRESENT |
                             (given.has_console ? 0 : DETACHED_PROCESS),
                         given.variables.empty() ? nullptr : given.variables.data(), nullptr,
                         &startup.StartupInfo, &child));
  const File thread = owning(child.hThread);
  if (AssignProcessToJobObject(handle_of(job), child.hProcess) == 0) {
    const std::error_code error = last_error();
    TerminateProcess(handle_of(owning(child.hProcess)), killed_status);
    throw std::system_error(error);
  }
  ResumeThread(child.hThread);
  return HandleToLong(child.hProcess);
}

std::atomic<bool> is_abandoned = false;
void (*end_after_crash)(DWORD) = nullptr;

}  // namespace

std::int64_t process_id() { return GetCurrentProcessId(); }

std::string Exit::signal_name() const {
  if (cause == Cause::exited) return "";
  switch (const auto status = static_cast<DWORD>(code)) {
    case EXCEPTION_ACCESS_VIOLATION: return "Access violation";
    case EXCEPTION_ILLEGAL_INSTRUCTION: return "Illegal instruction";
    case EXCEPTION_STACK_OVERFLOW: return "Stack overflow";
    case STATUS_DLL_NOT_FOUND: return "A DLL is missing";
    case aborted_status: return "Aborted";
    case killed_status: return "Killed";
    case out_of_time_status: return "Out of time";
    default: return fmt::format("Exception {:#X}", status);
  }
}

Child::Child(const Command& command, const File& output) : job_(make_job(false)) {
  HANDLE stream = handle_of(output);
  id_ = spawn(command, job_, {.handles = {stream}, .streams = {nullptr, stream, stream}});
}

Child::Child(const Command& command, const Link::FarEnd& link)
    : is_confined_(true), job_(make_job(true)) {
  if (is_abandoned) sleep_for_ever();
  const std::string variables = fmt::format(
      "{1}={2}{0}{3}={4}{0}SystemRoot={5}{0}", '\0', window_variable, link.window.descriptor(),
      words_variable, link.words.descriptor(), environment("SystemRoot"));
  id_ = spawn(command, job_,
              {.handles = {handle_of(link.words), handle_of(link.window)},
               .variables = to_utf16(variables)});
}

bool Child::limit_memory(std::int64_t bytes) const {
  return id_ != 0 && limit_job(job_, is_confined_, bytes);
}

Exit Child::stop() noexcept {
  if (id_ == 0) return {};
  const File process(static_cast<int>(std::exchange(id_, 0)));
  TerminateProcess(handle_of(process), killed_status);  // One that is ending keeps its own status.
  WaitForSingleObject(handle_of(process), 5000);
  DWORD status = killed_status;
  GetExitCodeProcess(handle_of(process), &status);
  using enum Exit::Cause;
  constexpr DWORD first_exception = 0x80000000;
  return {status == killed_status || status == STILL_ACTIVE ? killed
          : status == out_of_time_status                    ? out_of_time
          : status >= first_exception                       ? crashed
                                                            : exited,
          static_cast<int>(status)};
}

// Their jobs end them as this process ends.
void abandon_confined_children() noexcept { is_abandoned = true; }

ChildResult run_child(const Child::Command& command, std::chrono::milliseconds patience) try {
  auto [output, far_end] = make_pipe(0);
  Child child(command, File(std::move(far_end)));
  const auto wait = static_cast<DWORD>(std::min<std::int64_t>(patience.count(), INFINITE));
  ChildResult result;
  for (std::array<char, 4096> chunk{}; !result.timed_out;) {
    const Transfer read = read_pipe(output, std::as_writable_bytes(std::span(chunk)), wait);
    result.output.append(chunk.data(), read.bytes);
    result.timed_out = read.timed_out || result.output.size() >= ChildResult::most_output;
    if (read.bytes == 0) break;
  }
  result.exit = child.stop();
  return result;
} catch (const std::system_error& error) {
  fail(ErrorCode::io_error, "cannot start {}: {}", command.program.string(), text_of(error.code()));
}

void end_at_once(DWORD status) {
  TerminateProcess(GetCurrentProcess(), status);
  sleep_for_ever();
}

void end_crashes_with(void (*end)(DWORD status)) {
  end_after_crash = end;
  SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  SetUnhandledExceptionFilter([](EXCEPTION_POINTERS* crash) -> LONG {
    end_after_crash(crash->ExceptionRecord->ExceptionCode);
    return EXCEPTION_EXECUTE_HANDLER;
  });
  std::signal(SIGABRT, [](int /*signal*/) { end_after_crash(aborted_status); });
}

void become_disposable() { end_crashes_with(end_at_once); }

std::filesystem::path own_program() { return file_of(nullptr); }

// A process cannot become another program here. So this one waits for it, and leaves the console's
// events to it. The job ends it if this process is killed.
void replace_process(const std::filesystem::path& program, char** argv) try {
  Child::Command command{program, {}};
  for (char** word = argv + 1; *word != nullptr; ++word) command.arguments.emplace_back(*word);
  SetConsoleCtrlHandler([](DWORD /*event*/) -> BOOL { sleep_for_ever(); }, TRUE);
  const File job = make_job(false);
  const File process(static_cast<int>(
      spawn(command, job,
            {.streams = {GetStdHandle(STD_INPUT_HANDLE), GetStdHandle(STD_OUTPUT_HANDLE),
                         GetStdHandle(STD_ERROR_HANDLE)},
             .has_console = true})));
  WaitForSingleObject(handle_of(process), INFINITE);
  DWORD status = 0;
  GetExitCodeProcess(handle_of(process), &status);
  restore_console();
  end_at_once(status);
} catch (const std::system_error& error) {
  throw std::system_error(error.code(), "cannot start " + program.string());
}

}  // namespace infer
