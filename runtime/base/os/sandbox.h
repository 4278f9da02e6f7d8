// What a confined child does to itself. The libraries leave this file out, since it needs
// libseccomp.
#pragma once

#include <chrono>
#include <cstdint>

namespace infer {

/// A confined child exits with this status if it cannot go on for want of memory.
inline constexpr int short_of_memory_status = 12;

/// Call this first. The process closes all files but its Link. It leaves no core dump, which would
/// hold an upload, and is the first that the system kills for want of memory. A crash after a
/// failed allocation becomes `short_of_memory_status`, since it is no fault of the input.
void prepare_for_sandbox();

/// The size of this process's address space, in bytes. Call this before enter_sandbox().
std::int64_t address_space_in_use();

/// From now on this process and its threads can compute, take memory and use their Link. Any other
/// system call fails with EPERM. Returns 0, or the errno with which the kernel refused.
int enter_sandbox();

/// Ends the process once it has used this much more CPU time. 0 lifts the limit.
void set_processor_time_left(std::chrono::duration<double> time);
void add_processor_time(std::chrono::duration<double> time);

}  // namespace infer
