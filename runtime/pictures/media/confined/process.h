#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/os/process.h"
#include "pictures/media/confined/channel.h"
#include "pictures/media/confined/messages.h"

namespace infer::confined {

/// A child that decodes one file at a time. It loads one codec's library before it gives up the
/// right to open files, so it serves that codec alone.
class Process {
 public:
  /// Starts the child, and does not wait. Throws out_of_memory if the system has no room for it.
  explicit Process(const Format& format);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] bool serves(const Format& format) const;
  /// False after a fork, when the child belongs to the original process.
  [[nodiscard]] bool is_ours() const { return child_->is_ours(); }
  /// Only for a child that has no file open.
  [[nodiscard]] bool is_alive() const { return !greeting_ || channel_->is_quiet(); }

  /// The first call waits for the greeting. Throws if the child could not load its library.
  const Greeting& greeting();

  Channel& channel() { return *channel_; }

  /// Lets the child take so many bytes more than it started with.
  void allow_memory(int64_t bytes);

  /// Ends the child, and says why it had stopped answering.
  Error post_mortem(const PictureLimits& limits);

 private:
  const Format& format_;
  std::optional<Channel> channel_;
  std::optional<Child> child_;
  std::optional<Greeting> greeting_;
};

/// An idle process, or else a new one. Any thread may call this, and keep_process().
std::unique_ptr<Process> take_process(const Format& format);

/// Keeps the process for a later file, if few are idle.
void keep_process(std::unique_ptr<Process> process) noexcept;

}  // namespace infer::confined
