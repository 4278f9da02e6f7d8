#pragma once

namespace infer::confined {

/// From now on this process and its threads can compute, take memory and speak on their socket.
/// Any other system call fails with EPERM. Returns 0, or the errno with which the kernel refused.
int enter_sandbox();

}  // namespace infer::confined
