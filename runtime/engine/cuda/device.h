// One GPU as one model uses it: its streams, and the library handles that work on them.
#pragma once

#include <chrono>
#include <mutex>

#include "engine/cuda/queue.h"

namespace infer::cuda {

using Event = Owned<CUevent, &DriverApi::cuEventDestroy_v2>;

class Device {
 public:
  /// Makes the GPU the calling thread's current one, and later restores the host program's.
  /// Every CUDA call, and so every destructor that makes one, needs a Scope around it.
  class Scope {
   public:
    /// Does nothing for null, which stands for a device profile.
    explicit Scope(const Device* device);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    const Device* device_;
    CUcontext before_ = nullptr;
  };

  /// cuDNN and cuBLAS allocate memory as they start, and fail obscurely without it. So they are
  /// started here, before anything else is allocated.
  Device(std::optional<int> ordinal, std::chrono::milliseconds patience);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] const Driver& driver() const { return driver_; }
  [[nodiscard]] static std::size_t free_bytes();

  /// The "turn": the lock that a thread holds while it queues work. The stream then runs that work
  /// in order.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> turn() const {
    return std::unique_lock(mutex_);
  }
  [[nodiscard]] Queue queue(void* workspace = nullptr) const;

  /// The stream for copying inputs to the GPU. It can be used without holding turn().
  [[nodiscard]] CUstream upload_stream() const { return handles_->uploads.get(); }

  /// Waits for `event`. Throws a fatal fault if that takes longer than `patience`.
  void wait(const Event& event) const;
  /// Waits for all queued work. The caller must hold turn().
  void finish() const;

 private:
  struct Handles {
    Owned<CUstream, &DriverApi::cuStreamDestroy_v2> stream;
    Owned<CUstream, &DriverApi::cuStreamDestroy_v2> uploads;
    Owned<cudnnHandle_t, cudnnDestroy> cudnn;
    Owned<cublasLtHandle_t, &CublasApi::cublasLtDestroy> cublas;
    std::unique_ptr<Launcher> launcher;
    Event finished;
  };

  Driver driver_;
  Gpu gpu_;
  CUcontext context_;
  std::chrono::milliseconds patience_;
  mutable std::recursive_mutex mutex_;
  std::optional<Handles> handles_;
};

Event make_event(unsigned flags = CU_EVENT_DISABLE_TIMING);
void record(const Event& event, CUstream stream);
/// Makes later work on `stream` wait for the most recent record() of `event`.
void follow(CUstream stream, const Event& event);

}  // namespace infer::cuda
