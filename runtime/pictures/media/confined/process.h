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
  /// Starts it, and does not wait. Throws out_of_memory if the system has no room for it.
  explicit Process(const Format& format);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  [[nodiscard]] bool serves(const Format& format) const;
  /// Whether it is this process's child, and not that of one which has forked since.
  [[nodiscard]] bool is_ours() const { return child_->is_ours(); }
  /// For one that has no file.
  [[nodiscard]] bool is_alive() const { return !greeting_ || channel_->is_quiet(); }

  /// Waits for it, the first time. Throws if it could not load its library.
  const Greeting& greeting();

  Channel& channel() { return *channel_; }

  /// Lets it take so many bytes more than it started with.
  void allow_memory(int64_t bytes);

  /// Ends it, and says what had become of it.
  Error post_mortem(const PictureLimits& limits);

 private:
  const Format& format_;
  std::optional<Channel> channel_;
  std::optional<Child> child_;
  std::optional<Greeting> greeting_;
};

/// An idle process, or else a new one. Safe from any thread, as the next is.
std::unique_ptr<Process> take_process(const Format& format);

/// Keeps it for a later file, if few are idle.
void keep_process(std::unique_ptr<Process> process) noexcept;

}  // namespace infer::confined
