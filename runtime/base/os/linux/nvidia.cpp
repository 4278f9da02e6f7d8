#include "base/os/nvidia.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/os/environment.h"
#include "base/os/file.h"

namespace infer::gpu {

namespace fs = std::filesystem;

const char* const driver_library = "libcuda.so.1";
const char* const nvml_library = "libnvidia-ml.so.1";
const char* const cudnn_library = "libcudnn.so.9";
const char* const module_library = "libinfer_cuda.so";

const char* const cure_for_driver =
    "Install a current NVIDIA driver (580 or newer for CUDA 13, 525 for CUDA 12), and restart "
    "the machine if it was just updated. In a container, pass the GPU in with --gpus all.";
const char* const cure_for_cudnn =
    "Install one whole cuDNN 9 that suits the driver and the GPU, and remove any other copy, "
    "or name its folder with --cuda-path. In a Python environment, 'pip install nvidia-cudnn-cu12' "
    "installs cuDNN and cuBLAS.";
const char* const cure_for_unknown_error =
    "The kernel module nvidia_uvm is probably not loaded, or is stuck after a suspend. As root, "
    "run 'nvidia-modprobe -u -c 0', or else 'modprobe -r nvidia_uvm && modprobe nvidia_uvm'.";

std::string cublas_library(std::size_t cuda_version) {
  return "libcublasLt.so." + std::to_string(cuda_version / 1000);
}

// cuDNN's RUNPATH names its own folder.
void load_parts(const SharedLibrary& /*cudnn*/) {}

std::vector<fs::path> library_folders(const fs::path& root) {
  return {root / "lib", root / "lib64"};
}

std::vector<fs::path> site_packages_of(const fs::path& prefix) {
  std::vector<fs::path> found;
  std::error_code error;
  for (fs::directory_iterator at(prefix / "lib", error); !error && at != end(at);
       at.increment(error)) {
    if (at->path().filename().string().starts_with("python3"))
      found.push_back(at->path() / "site-packages");
  }
  return found;
}

fs::path prefix_of(const fs::path& site_packages) {
  const fs::path python = site_packages.parent_path();  // PREFIX/lib/python3.N
  return python.filename().string().starts_with("python3") ? python.parent_path().parent_path()
                                                           : fs::path();
}

// NVIDIA's packages register their folders with the loader.
std::vector<fs::path> installations() { return {}; }

std::string driver_state() {
  std::ostringstream text;
  const auto add = [&](const fs::path& file) {
    if (std::string word; std::ifstream(file) >> word) text << file << word;
  };
  add("/sys/module/nvidia/version");
  add("/sys/module/nvidia_uvm/initstate");
  const fs::path cards = "/sys/bus/pci/drivers/nvidia";
  if (std::error_code missing; fs::exists(cards, missing)) {
    std::vector<std::string> names = list_folder(cards);
    std::ranges::sort(names);
    for (const std::string& name : names) add(cards / name / "device");
  }
  return text.str();
}

std::vector<fs::path> driver_devices() { return {"/dev/nvidiactl", "/dev/nvidia-uvm"}; }

std::string loader_settings() {
  return environment("LD_LIBRARY_PATH") + '\n' + environment("LD_PRELOAD") + '\n' +
         environment("LD_AUDIT");
}

std::vector<fs::path> loader_places() {
  std::vector<fs::path> places;
  std::istringstream folders(environment("LD_LIBRARY_PATH"));
  for (std::string folder; std::getline(folders, folder, ':');) places.emplace_back(folder);
  places.emplace_back("/etc/ld.so.cache");
  return places;
}

}  // namespace infer::gpu
