#include "cuda/device.h"

#include <thread>

namespace infer::cuda {

using namespace std::chrono_literals;

// The runtime works in whichever context is current. cudaSetDevice would also change the thread's
// default GPU, which cannot be put back without creating a context there. A failure to select the
// GPU shows in the next call.
Device::Scope::Scope(const Device* device) : device_(device) {
  if (device_ == nullptr) return;
  before_ = device_->driver_.context();
  device_->driver_.set_context(device_->context_);
}

Device::Scope::~Scope() {
  if (device_ != nullptr) device_->driver_.set_context(before_);
}

Device::Device(std::optional<int> ordinal, std::chrono::milliseconds patience)
    : gpu_(choose_gpu(driver_.gpus(), ordinal)),
      context_(driver_.primary_context(gpu_)),
      patience_(patience) {
  const Scope scope(this);
  const auto stream = [] {
    return create<decltype(Handles::stream)>("create a stream", cudaStreamCreateWithFlags,
                                             cudaStreamNonBlocking);
  };
  Handles handles{
      stream(), stream(), create<decltype(Handles::cudnn)>("create the cuDNN handle", cudnnCreate),
      create<decltype(Handles::cublas)>("create the cuBLAS handle", cublasCreate), make_event()};
  check(cudnnSetStream(handles.cudnn.get(), handles.stream.get()), "set up cuDNN");
  check(cublasSetStream(handles.cublas.get(), handles.stream.get()), "set up cuBLAS");
  check(cublasSetMathMode(handles.cublas.get(), CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION),
        "set up cuBLAS");
  handles_ = std::move(handles);
}

Device::~Device() {
  const Scope scope(this);
  handles_.reset();
}

std::size_t Device::free_bytes() const {
  std::size_t free = 0;
  std::size_t total = 0;
  check(cudaMemGetInfo(&free, &total), "ask for the free memory");
  return free;
}

// CUDA's own waits have no time limit. This one spins while a sleep would be a noticeable part of
// it.
void Device::wait(const Event& event) const {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  cudaError_t status = cudaSuccess;
  while ((status = cudaEventQuery(event.get())) == cudaErrorNotReady) {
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
  return create<Event>("create an event", cudaEventCreateWithFlags, flags);
}

void record(const Event& event, cudaStream_t stream) {
  check(cudaEventRecord(event.get(), stream), "run on the GPU");
}

void follow(cudaStream_t stream, const Event& event) {
  check(cudaStreamWaitEvent(stream, event.get(), 0), "run on the GPU");
}

}  // namespace infer::cuda
