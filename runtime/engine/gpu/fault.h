#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "base/sizes.h"

namespace infer::gpu {

/// Why the GPU cannot be used. If nothing falls back, it reaches the caller as device_unavailable.
class Fault : public Error {
 public:
  enum class Kind {
    absent,         ///< The host has no NVIDIA driver, which is not worth a notice.
    input,          ///< The GPU cannot vouch for its answer to this input. It is sound otherwise.
    out_of_memory,  ///< Less memory may do, or the same later.
    passing,        ///< Worth another try later.
    lasting,        ///< The same request would fail again.
    fatal,          ///< Nothing more can run on the GPU in this process.
  };

  Fault(Kind kind, const std::string& reason)
      : Error(ErrorCode::device_unavailable, reason), kind_(kind) {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool may_pass() const {
    return kind_ == Kind::out_of_memory || kind_ == Kind::passing;
  }

 private:
  Kind kind_;
};

template <typename... Args>
[[noreturn]] void fault(Fault::Kind kind, fmt::format_string<Args...> format, Args&&... args) {
  throw Fault(kind, fmt::format(format, std::forward<Args>(args)...));
}

/// What went wrong in `body`, if anything. On the way to the GPU every failure is a fault, a
/// library that does not load or a lack of host memory too.
template <typename Body>
std::optional<Fault> fault_from(const Body& body) {
  try {
    body();
    return std::nullopt;
  } catch (const Fault& fault) {
    return fault;
  } catch (const std::bad_alloc&) {
    return Fault(Fault::Kind::passing, "the host is out of memory");
  } catch (const std::exception& error) {
    return Fault(Fault::Kind::lasting, error.what());
  }
}

}  // namespace infer::gpu
