// A descriptor of cuDNN's graph API, with the type of each attribute taken from its C++ type.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/cuda/status.h"

namespace infer::cuda {

template <typename T>
consteval cudnnBackendAttributeType_t attribute_type() {
  if (std::is_same_v<T, char>) return CUDNN_TYPE_CHAR;
  if (std::is_same_v<T, float>) return CUDNN_TYPE_FLOAT;
  if (std::is_same_v<T, int64_t>) return CUDNN_TYPE_INT64;
  if (std::is_same_v<T, void*>) return CUDNN_TYPE_VOID_PTR;
  if (std::is_same_v<T, cudnnHandle_t>) return CUDNN_TYPE_HANDLE;
  if (std::is_same_v<T, cudnnDataType_t>) return CUDNN_TYPE_DATA_TYPE;
  if (std::is_same_v<T, cudnnConvolutionMode_t>) return CUDNN_TYPE_CONVOLUTION_MODE;
  if (std::is_same_v<T, cudnnPointwiseMode_t>) return CUDNN_TYPE_POINTWISE_MODE;
  if (std::is_same_v<T, cudnnNanPropagation_t>) return CUDNN_TYPE_NAN_PROPOGATION;
  if (std::is_same_v<T, cudnnBackendHeurMode_t>) return CUDNN_TYPE_HEUR_MODE;
  if (std::is_same_v<T, cudnnBackendKnobType_t>) return CUDNN_TYPE_KNOB_TYPE;
  if (std::is_same_v<T, cudnnBackendNumericalNote_t>) return CUDNN_TYPE_NUMERICAL_NOTE;
  if (std::is_same_v<T, cudnnBackendBehaviorNote_t>) return CUDNN_TYPE_BEHAVIOR_NOTE;
  throw std::invalid_argument("not an attribute type");  // A compile error: this is consteval.
}

/// Copies share the descriptor. It keeps alive the descriptors that were set on it.
class Descriptor {
 public:
  using Name = cudnnBackendAttributeName_t;

  explicit Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
    cudnnBackendDescriptor_t raw = nullptr;
    check(cudnnBackendCreateDescriptor(type, &raw), "create a cuDNN descriptor");
    state_->raw.reset(raw);
  }

  [[nodiscard]] cudnnBackendDescriptor_t raw() const { return state_->raw.get(); }

  template <typename T>
  Descriptor& set(Name name, const T& value) {
    return set(name, std::vector<T>{value});
  }

  template <typename T>
  Descriptor& set(Name name, const std::vector<T>& values) {
    return set_array(name, values.data(), std::ssize(values), attribute_type<T>());
  }

  Descriptor& set(Name name, bool value) { return set_array(name, &value, 1, CUDNN_TYPE_BOOLEAN); }

  Descriptor& set(Name name, const std::vector<Descriptor>& parts) {
    state_->parts.insert(state_->parts.end(), parts.begin(), parts.end());
    const auto handles = raw_handles(parts);
    return set_array(name, handles.data(), std::ssize(parts), CUDNN_TYPE_BACKEND_DESCRIPTOR);
  }

  Descriptor& finalize() {
    check(cudnnBackendFinalize(raw()), "plan a convolution");
    return *this;
  }

  template <typename T>
  [[nodiscard]] T get(Name name) const {
    return get<T>(name, 1).at(0);
  }

  template <typename T>
  [[nodiscard]] std::vector<T> get(Name name, int64_t most) const {
    std::vector<T> values(most);
    values.resize(get_array(name, values.data(), most, attribute_type<T>()));
    return values;
  }

  /// Reads an attribute that is a list of descriptors. The caller must create them for cuDNN to
  /// fill, and cuDNN may not give the count beforehand, so this creates `most`.
  [[nodiscard]] std::vector<Descriptor> parts(Name name, cudnnBackendDescriptorType_t type,
                                              int64_t most) const {
    std::vector<Descriptor> parts;
    while (std::ssize(parts) < most) parts.emplace_back(type);
    const int64_t count =
        get_array(name, raw_handles(parts).data(), most, CUDNN_TYPE_BACKEND_DESCRIPTOR);
    parts.erase(parts.begin() + count, parts.end());
    return parts;
  }

 private:
  struct State {
    std::vector<Descriptor> parts;
    Owned<cudnnBackendDescriptor_t, cudnnBackendDestroyDescriptor> raw;
  };

  static std::vector<cudnnBackendDescriptor_t> raw_handles(const std::vector<Descriptor>& parts) {
    std::vector<cudnnBackendDescriptor_t> handles(parts.size());
    for (std::size_t i = 0; i < parts.size(); ++i) handles[i] = parts[i].raw();
    return handles;
  }

  Descriptor& set_array(Name name, const void* values, int64_t count,
                        cudnnBackendAttributeType_t type) {
    check(cudnnBackendSetAttribute(raw(), name, type, count, values), "describe a convolution");
    return *this;
  }

  int64_t get_array(Name name, void* values, int64_t most, cudnnBackendAttributeType_t type) const {
    int64_t count = 0;
    check(cudnnBackendGetAttribute(raw(), name, type, most, &count, values), "query cuDNN");
    return std::min(count, most);
  }

  std::shared_ptr<State> state_;
};

}  // namespace infer::cuda
