// A stand-in for NVIDIA's driver, cuDNN and cuBLASLt, by the name under which it is copied. It has
// one GPU, on which nothing can run. The variable SUBSTITUTE names what else is wrong with it.
#include <cstdlib>
#include <cstring>
#include <thread>

namespace {

bool is(const char* fault) {
  const char* chosen = std::getenv("SUBSTITUTE");
  return chosen != nullptr && std::strcmp(chosen, fault) == 0;
}

int give(int* result, int value) {
  *result = value;
  return 0;
}

int give(char* result, const char* value) {
  std::strcpy(result, value);
  return 0;
}

}  // namespace

extern "C" {

/// Stands for every other function.
int refuse() { return 801; }

int cuDriverGetVersion(int* version) { return give(version, is("old driver") ? 11040 : 12090); }

int cuInit(unsigned /*flags*/) {
  if (is("crashing driver")) *static_cast<volatile int*>(nullptr) = 0;
  if (is("hanging driver")) std::this_thread::sleep_for(std::chrono::hours(1));
  return is("stuck driver") ? 999 : 0;
}

int cuDeviceGetCount(int* count) { return give(count, is("no device") ? 0 : 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int /*size*/, int /*device*/) { return give(name, "Substitute"); }
int cuDeviceGetPCIBusId(char* id, int /*size*/, int /*device*/) { return give(id, "0:1:0.0"); }

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  constexpr int major_architecture = 75;
  return give(value, attribute == major_architecture ? 8 : 6);
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int /*device*/) {
  *bytes = std::size_t{8} << 30U;
  return 0;
}

std::size_t cudnnGetVersion() {
  if (is("aborting cuDNN")) std::abort();
  return 91002;
}

std::size_t cudnnGetCudartVersion() { return is("old cuDNN") ? 11080 : 12090; }
std::size_t cublasLtGetVersion() { return 120901; }
}
