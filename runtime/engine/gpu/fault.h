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
    input,          ///< The result for this input cannot be trusted. The GPU still works.
    out_of_memory,  ///< A smaller request may succeed, or the same one later.
    passing,        ///< Transient: worth another try later.
    lasting,        ///< Permanent: the same request would fail again.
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

/// Calls `body`, and returns what it throws as a Fault. In GPU code every failure counts as a
/// fault, including a library that does not load and a lack of host memory.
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
