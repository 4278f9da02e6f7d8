#include "engine/cuda/device.h"

#include <thread>

#include "engine/cuda/launcher.h"

namespace infer::cuda {

using namespace std::chrono_literals;

// A failure to select the GPU shows in the next call.
Device::Scope::Scope(const Device* device) : device_(device) {
  if (device_ == nullptr) return;
  cu().cuCtxGetCurrent(&before_);
  cu().cuCtxSetCurrent(device_->context_);
}

Device::Scope::~Scope() {
  if (device_ != nullptr) cu().cuCtxSetCurrent(before_);
}

Device::Device(std::optional<int> ordinal, std::chrono::milliseconds patience)
    : gpu_(choose_gpu(Driver::gpus(), ordinal)),
      context_(Driver::primary_context(gpu_)),
      patience_(patience) {
  const Scope scope(this);
  const auto stream = [] {
    return create<decltype(Handles::stream)>("create a stream", cu().cuStreamCreate,
                                             CU_STREAM_NON_BLOCKING);
  };
  Handles handles{
      stream(),
      stream(),
      create<decltype(Handles::cudnn)>("create the cuDNN handle", cudnnCreate),
      create<decltype(Handles::cublas)>("create the cuBLAS handle", cublas().cublasLtCreate),
      std::make_unique<Launcher>(),
      make_event()};
  check(cudnnSetStream(handles.cudnn.get(), handles.stream.get()), "set up cuDNN");
  handles_ = std::move(handles);
}

Device::~Device() {
  const Scope scope(this);
  handles_.reset();
}

std::size_t Device::free_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cu().cuMemGetInfo_v2(&free, &total), "ask for the free memory");
  return free;
}

Queue Device::queue(void* workspace) const {
  return {handles_->stream.get(), handles_->cudnn.get(), handles_->cublas.get(),
          handles_->launcher.get(), workspace};
}

// CUDA's own waits have no timeout, so this polls. It spins at first, while a sleep would add
// noticeably to the wait.
void Device::wait(const Event& event) const {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  CUresult status = CUDA_SUCCESS;
  while ((status = cu().cuEventQuery(event.get())) == CUDA_ERROR_NOT_READY) {
    const auto waited = Clock::now() - start;
    if (std::chrono::floor<std::chrono::milliseconds>(waited) > patience_) {
      is_hung = true;
      fault(Fault::Kind::fatal, "the GPU hung: it gave no answer in {} ms", patience_.count());
    }
    if (waited < 10ms) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(50us);
    }
  }
  check(status, "run on the GPU");
}

void Device::finish() const {
  record(handles_->finished, handles_->stream.get());
  wait(handles_->finished);
}

Event make_event(unsigned flags) {
  return create<Event>("create an event", cu().cuEventCreate, flags);
}

void record(const Event& event, CUstream stream) {
  check(cu().cuEventRecord(event.get(), stream), "run on the GPU");
}

void follow(CUstream stream, const Event& event) {
  check(cu().cuStreamWaitEvent(stream, event.get(), 0), "run on the GPU");
}

}  // namespace infer::cuda
