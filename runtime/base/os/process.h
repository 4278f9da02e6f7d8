// Starting and ending other processes.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "base/os/link.h"

namespace infer {

/// This process's id. Compare it with a saved id to detect a fork().
std::int64_t process_id();

/// How a child ended.
struct Exit {
  enum class Cause {
    exited,  ///< Also reported if the host program has reaped the child itself.
    crashed,
    killed,       ///< By us, or by the system for want of memory.
    out_of_time,  ///< See set_processor_time_left().
  };

  Cause cause = Cause::exited;
  int code = 0;  ///< The exit status, or else the signal or Windows' exception.

  /// Such as "Segmentation fault". Empty for `exited`.
  [[nodiscard]] std::string signal_name() const;
};

/// A child process, which ends with this object. The constructors throw std::system_error.
class Child {
 public:
  struct Command {
    std::filesystem::path program;  ///< Without the .exe of Windows.
    std::vector<std::string> arguments;
  };

  /// The child has no input, and both its output and its errors go to `output`.
  Child(const Command& command, const File& output);

  /// Starts a confined child, which talks only through its Link. It gets no environment variable
  /// that may hold a secret. It ignores Ctrl-C, so that it can finish its work while the parent
  /// drains.
  Child(const Command& command, const Link::FarEnd& link);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { stop(); }

  /// False in a process that has forked from the parent.
  [[nodiscard]] bool is_ours() const { return parent_ == process_id(); }

  /// Limits the child's address space. False if the child has gone.
  [[nodiscard]] bool limit_memory(std::int64_t bytes) const;

  /// Kills the child unless it has ended, and waits for it. The wait is bounded, because a process
  /// that is stuck in a driver cannot be killed.
  Exit stop() noexcept;

 private:
  std::int64_t parent_ = process_id();
  std::int64_t id_ = 0;
  bool is_confined_ = false;
  File job_;  ///< Only Windows has one.
};

/// Stops every confined child, for a process that is about to end. A signal handler may call this.
/// Any thread that then starts or stops such a child blocks for ever, so that it cannot report the
/// stop as an error.
void abandon_confined_children() noexcept;

struct ChildResult {
  /// A child that prints this much counts as hung.
  static constexpr std::size_t most_output = std::size_t{16} << 20U;

  std::string output;  ///< Standard output and standard error together.
  bool timed_out = false;
  Exit exit{};
};

/// Runs the command, and kills it if it prints nothing for as long as `patience`. Throws io_error
/// if it cannot start.
ChildResult run_child(const Child::Command& command, std::chrono::milliseconds patience);

/// For a child that is expected to crash at times, such as the GPU probe: it leaves no core dump,
/// and ends when its parent does.
void become_disposable();

/// The file of the running program.
std::filesystem::path own_program();

/// Turns this process into another program, which keeps the streams and takes `argv`.
[[noreturn]] void replace_process(const std::filesystem::path& program, char** argv);

}  // namespace infer
