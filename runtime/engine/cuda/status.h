// Turning the statuses of NVIDIA's libraries into gpu::Fault, and owning their handles.
#pragma once

#include <cudnn_graph.h>

#include <atomic>
#include <memory>
#include <string_view>
#include <type_traits>

#include "engine/cuda/driver.h"
#include "engine/gpu/fault.h"

namespace infer::cuda {

using gpu::Fault;
using gpu::fault;

/// Each throws unless the status is success. `action` completes "cannot ...".
void check(cudnnStatus_t status, std::string_view action);
void check(cublasStatus_t status, std::string_view action);

/// Returns `body()`, or an empty value if a library refuses the request. A transient fault is
/// stored in `trouble`. Running out of memory still throws.
template <typename Body>
auto unless_refused(std::optional<Fault>& trouble, const Body& body) -> decltype(body()) {
  try {
    return body();
  } catch (const Fault& refusal) {
    if (refusal.kind() == Fault::Kind::out_of_memory) throw;
    if (refusal.may_pass()) trouble = refusal;
    return decltype(body())();
  }
}

/// Set once a GPU has stopped answering. Freeing anything would then block for ever, and the GPU
/// might still write to the memory. So from then on, handles are leaked.
inline std::atomic<bool> is_hung = false;

/// `destroy` is a function, or a member of DriverApi or CublasApi that points to one.
template <auto destroy>
struct Destroy {
  void operator()(auto handle) const {
    if (!is_hung) resolve(destroy)(handle);
  }

 private:
  static auto resolve(auto* function) { return function; }
  template <typename Function, typename Api>
  static Function resolve(Function Api::*member) {
    return api<Api>().*member;
  }
};

template <typename Handle, auto destroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<destroy>>;

/// Calls one of the functions that return a new handle through their first argument.
template <typename Owner, typename Create, typename... Args>
Owner create(std::string_view action, Create function, Args... args) {
  typename Owner::pointer handle = nullptr;
  check(function(&handle, args...), action);
  return Owner(handle);
}

}  // namespace infer::cuda
