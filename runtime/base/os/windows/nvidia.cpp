#include "base/os/nvidia.h"

#include <algorithm>

#include "base/os/environment.h"
#include "base/os/windows/win32.h"

namespace infer::gpu {

namespace fs = std::filesystem;

namespace {

/// The folder's entries whose names start with a number or with "v", highest first.
std::vector<fs::path> versions_in(const fs::path& folder) {
  std::vector<fs::path> versions;
  if (std::error_code missing; !fs::is_directory(folder, missing)) return versions;
  for (const std::string& name : list_folder(folder)) {
    if (name.find_first_of("v0123456789") == 0) versions.push_back(folder / name);
  }
  std::ranges::sort(versions, std::greater{});
  return versions;
}

}  // namespace

const char* const driver_library = "nvcuda.dll";
const char* const nvml_library = "nvml.dll";
const char* const cudnn_library = "cudnn64_9.dll";
const char* const module_library = "libinfer_cuda.dll";

const char* const cure_for_driver =
    "Install a current NVIDIA driver (580 or newer for CUDA 13, 528 for CUDA 12) from nvidia.com, "
    "and restart Windows. Device Manager should then list the GPU under Display adapters.";
const char* const cure_for_cudnn =
    "Run 'pip install nvidia-cudnn-cu12' or 'conda install cudnn' in the active environment, or "
    "name the folder of cudnn64_9.dll with --cuda-path. cuDNN needs Microsoft's Visual C++ "
    "Redistributable. 'where cudnn64_9.dll' shows other copies, which should be removed.";
const char* const cure_for_unknown_error =
    "The driver is probably stuck after a sleep or an update. Restart Windows. If that does not "
    "help, install the NVIDIA driver again.";

std::string cublas_library(std::size_t cuda_version) {
  return "cublasLt64_" + std::to_string(cuda_version / 1000) + ".dll";
}

// cuDNN asks for its parts by name alone, and Windows would not look in cuDNN's folder.
void load_parts(const SharedLibrary& cudnn) {
  for (const char* part :
       {"graph", "engines_precompiled", "engines_runtime_compiled", "heuristic", "ops"}) {
    const fs::path file = cudnn.file().replace_filename(std::string("cudnn_") + part + "64_9.dll");
    if (std::error_code missing; fs::exists(file, missing)) SharedLibrary(file.string());
  }
}

// cuDNN's installer has a folder for each version of CUDA, such as bin\12.9.
std::vector<fs::path> library_folders(const fs::path& root) {
  std::vector<fs::path> folders{root / "bin", root / "bin/x64", root / "bin/x86_64",
                                root / "Library/bin"};
  for (const fs::path& version : versions_in(root / "bin"))
    folders.insert(folders.end(), {version, version / "x64"});
  return folders;
}

std::vector<fs::path> site_packages_of(const fs::path& prefix) {
  return {prefix / "Lib/site-packages"};
}

fs::path prefix_of(const fs::path& site_packages) {
  const fs::path library = site_packages.parent_path();
  return library.filename() == "Lib" || library.filename() == "lib" ? library.parent_path()
                                                                    : fs::path();
}

std::vector<fs::path> installations() {
  std::vector<fs::path> roots = versions_in(environment("ProgramFiles") + R"(\NVIDIA\CUDNN)");
  roots.emplace_back(environment("CUDA_PATH"));
  return roots;
}

std::string driver_state() {
  DWORD cards = 0;
  DWORD size = sizeof cards;
  RegGetValueW(HKEY_LOCAL_MACHINE, LR"(SYSTEM\CurrentControlSet\Services\nvlddmkm\Enum)", L"Count",
               RRF_RT_REG_DWORD, nullptr, &cards, &size);
  return std::to_string(cards) + ' ' +
         file_stamp(fs::path(environment("SystemRoot")) / "System32" / driver_library);
}

// The driver has no device files, but Windows writes this file at each boot.
std::vector<fs::path> driver_devices() {
  return {fs::path(environment("SystemRoot")) / "bootstat.dat"};
}

std::string loader_settings() { return environment("PATH"); }

// Not the folders themselves, which hold thousands of files that change for other reasons.
std::vector<fs::path> loader_places() {
  std::vector<fs::path> places;
  for (const fs::path& folder : path_folders()) {
    for (const std::string& name : {std::string(driver_library), std::string(cudnn_library),
                                    cublas_library(12000), cublas_library(13000)}) {
      places.push_back(folder / name);
    }
  }
  return places;
}

}  // namespace infer::gpu
