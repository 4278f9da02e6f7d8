#include "base/os/nvidia.h"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "base/os/environment.h"
#include "base/os/file.h"

namespace infer::gpu {

namespace fs = std::filesystem;

std::string cublas_library(std::size_t cuda_version) {
  return "libcublasLt.so." + std::to_string(cuda_version / 1000);
}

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
