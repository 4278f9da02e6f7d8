// Passes every descriptor on to real cuDNN, with a device profile in place of the handle, and keeps
// a copy from which to run the plan.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <fstream>
#include <thread>
#include <utility>

#include "support/simulated_gpu/arrays.h"
#include "support/simulated_gpu/operations.h"

using namespace infer::test::simulated;

#define REAL(function) \
  reinterpret_cast<decltype(&(function))>(dlsym(dlopen("libcudnn.so.9", RTLD_NOW), #function))

namespace {

struct Handle {
  Stream* stream = nullptr;
};

const auto& real() {
  static const struct {
    decltype(&cudnnBackendCreateDescriptor) create = REAL(cudnnBackendCreateDescriptor);
    decltype(&cudnnBackendDestroyDescriptor) destroy = REAL(cudnnBackendDestroyDescriptor);
    decltype(&cudnnBackendSetAttribute) set = REAL(cudnnBackendSetAttribute);
    decltype(&cudnnBackendGetAttribute) get = REAL(cudnnBackendGetAttribute);
    decltype(&cudnnBackendFinalize) finalize = REAL(cudnnBackendFinalize);
  } functions;
  return functions;
}

std::map<void*, std::shared_ptr<Described>>& described() {
  static std::map<void*, std::shared_ptr<Described>> by_address;
  return by_address;
}

cudnnStatus_t set_profile(void* descriptor, Described::Name name) {
  static auto& profiles = *new std::map<std::string, void*>;  // Never freed, so no leak.
  const double architecture = Machine::get().setting("architecture", 90);
  const std::string card = architecture == 75 ? "rtx2060" : architecture == 86 ? "rtx3060" : "h100";
  void*& profile = profiles[card];
  if (profile == nullptr) {
    std::string json;
    std::getline(std::ifstream(SIMULATED_PROFILES "/" + card + ".json"), json);
    void* raw = nullptr;
    real().create(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &raw);
    real().set(raw, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json),
               json.data());
    require(real().finalize(raw) == CUDNN_STATUS_SUCCESS, "cuDNN must take the device profile");
    profile = raw;
  }
  return real().set(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &profile);
}

void remember(Described& copy, Described::Name name, cudnnBackendAttributeType_t type,
              int64_t count, const void* values) {
  for (int64_t i = 0; i < count && type != CUDNN_TYPE_CHAR; ++i) {
    if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
      copy.parts[name].push_back(described().at(static_cast<void* const*>(values)[i]));
      continue;
    }
    const bool is_wide = type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR;
    const std::size_t size = is_wide ? 8 : type == CUDNN_TYPE_BOOLEAN ? 1 : 4;
    std::memcpy(&copy.numbers[name].emplace_back(), static_cast<const char*>(values) + i * size,
                size);
  }
}

bool uses_tensor_cores(const Described& engine) {
  std::array<cudnnBackendNumericalNote_t, CUDNN_NUMERICAL_NOTE_TYPE_COUNT> notes{};
  int64_t count = 0;
  real().get(engine.raw, CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, notes.size(),
             &count, notes.data());
  return std::count(notes.begin(), notes.begin() + count, CUDNN_NUMERICAL_NOTE_TENSOR_CORE) > 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

SIMULATED cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  const auto create = [&](Machine& machine) {
    *handle = make_handle<cudnnHandle_t>(machine, Handle{});
  };
  return call<cudnnStatus_t>(__func__, create,
                             CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

SIMULATED cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  destroy<Handle>(handle);
  return CUDNN_STATUS_SUCCESS;
}

SIMULATED cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  return call<cudnnStatus_t>(
      __func__, [&](Machine&) { object_of<Handle>(handle).stream = &object_of<Stream>(stream); });
}

SIMULATED cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t type,
                                                     void** raw) {
  return call<cudnnStatus_t>(__func__, [&](Machine& machine) {
    const cudnnStatus_t status = real().create(type, raw);
    if (status != CUDNN_STATUS_SUCCESS) return status;
    described()[*raw] = std::make_shared<Described>(Described{type, *raw});
    machine.add(*raw);
    if (type == CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
      set_profile(*raw, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);
    if (type == CUDNN_BACKEND_ENGINE_DESCRIPTOR) set_profile(*raw, CUDNN_ATTR_ENGINE_DEVICEPROP);
    return status;
  });
}

SIMULATED cudnnStatus_t cudnnBackendDestroyDescriptor(void* raw) {
  return call<cudnnStatus_t>(__func__, [&](Machine& machine) {
    machine.remove(raw);
    described().erase(raw);
    return real().destroy(raw);
  });
}

SIMULATED cudnnStatus_t cudnnBackendSetAttribute(void* raw, cudnnBackendAttributeName_t name,
                                                 cudnnBackendAttributeType_t type, int64_t count,
                                                 const void* values) {
  return call<cudnnStatus_t>(__func__, [&](Machine&) {
    if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
    if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) {
      return set_profile(raw, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
    }
    remember(*described().at(raw), name, type, count, values);
    return real().set(raw, name, type, count, values);
  });
}

SIMULATED cudnnStatus_t cudnnBackendGetAttribute(void* const raw, cudnnBackendAttributeName_t name,
                                                 cudnnBackendAttributeType_t type, int64_t most,
                                                 int64_t* count, void* values) {
  return call<cudnnStatus_t>(__func__, [&](Machine& machine) {
    const cudnnStatus_t status = real().get(raw, name, type, most, count, values);
    if (name == CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE) {
      if (const int failure = machine.enter("plan")) return static_cast<cudnnStatus_t>(failure);
    }
    if (name == CUDNN_ATTR_ENGINEHEUR_RESULTS && machine.setting("engines", 1) == 0) *count = 0;
    return status;
  });
}

SIMULATED cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, void* raw_plan, void* raw_pack) {
  const auto execute = [&](Machine& machine) {
    const Described& pack = *described().at(raw_pack);
    const Described& engine = described()
                                  .at(raw_plan)
                                  ->part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG)
                                  .part(CUDNN_ATTR_ENGINECFG_ENGINE);
    int64_t workspace = 0;
    int64_t count = 0;
    real().get(raw_plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count,
               &workspace);
    require_workspace(std::bit_cast<void*>(pack.number(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)),
                      workspace);
    Stream& stream = *object_of<Handle>(handle).stream;
    const double loading = machine.setting("loading", 0);
    if (!std::exchange(described().at(raw_plan)->has_run, true) && loading > 0) {
      std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(loading));
      machine.compute(stream, loading, [] {});
    }
    const std::string name =
        "engine" + std::to_string(engine.number(CUDNN_ATTR_ENGINE_GLOBAL_INDEX));
    if (const double status = machine.setting(name + "_status", 0); status != 0) {
      return static_cast<cudnnStatus_t>(status);
    }
    machine.submit(stream, [name, &machine] { machine.enter(name.c_str()); });
    // A workspace buys speed.
    machine.compute(stream, machine.setting(name + "_cost", workspace > 0 ? 10 : 20),
                    operations_of(engine.parts.at(CUDNN_ATTR_ENGINE_OPERATION_GRAPH).at(0), pack,
                                  {uses_tensor_cores(engine),
                                   static_cast<float>(machine.setting("error", 0))}));
    return CUDNN_STATUS_SUCCESS;
  };
  return call<cudnnStatus_t>(__func__, execute,
                             CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED);
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
