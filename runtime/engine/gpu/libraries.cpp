#include "engine/gpu/libraries.h"

#include "engine/gpu/fault.h"

namespace infer::gpu {
namespace {

namespace fs = std::filesystem;

std::optional<fs::path> find_in(const std::vector<fs::path>& folders, const std::string& name) {
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

fs::path module_folder() {
  if (INFER_HAS_CUDA == 0) {
    fault(Fault::Kind::lasting,
          "this build has no CUDA back end: it was made without the CUDA Toolkit and cuDNN");
  }
  // This code runs in the library, in the probe, or in a program that has the static engine.
  const fs::path here = own_folder();
  const auto module =
      find_in({here / "infer-cuda", here, here.parent_path() / "lib/infer-cuda"}, module_library);
  if (!module) {
    fault(Fault::Kind::lasting,
          "the CUDA module is missing: build or copy the folder infer-cuda into {}", here.string());
  }
  return module->parent_path();
}

// Each given path may be a folder of libraries, an installation, site-packages, or the "nvidia"
// folder in site-packages.
std::vector<fs::path> search_folders(const Options& options) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const fs::path& given : options.cuda_path) {
    if (given.empty()) continue;
    const fs::path root = fs::absolute(given, ignored);
    const fs::path packages = fs::exists(root / "nvidia", ignored) ? root / "nvidia" : root;
    folders.insert(folders.end(), {root, root / "lib", root / "lib64"});
    for (const char* package : {"cudnn", "cublas", "cu13"}) {
      folders.push_back(packages / package / "lib");
    }
  }
  return folders;
}

std::vector<fs::path> build_folders() { return {INFER_CUDA_FOLDER, INFER_CUDNN_FOLDER}; }

SharedLibrary load_library(const std::string& name, const Options& options) {
  auto file = find_in(search_folders(options), name);
  if (!file && !SharedLibrary::is_installed(name)) {
    file = find_in(build_folders(), name);
  }
  return SharedLibrary(file.value_or(name));
}

std::size_t cuda_version_of(const SharedLibrary& cudnn) {
  return cudnn.symbol<std::size_t()>("cudnnGetCudartVersion")();
}

// The module needs cuDNN and cuBLASLt too, and the loader gives it the copies already loaded.
const Module& load_module(const Options& options) {
  const fs::path file = module_folder() / module_library;
  load_library(cublas_library(cuda_version_of(load_library(cudnn_library, options))), options);
  const Module& module = *SharedLibrary(file).symbol<const Module>(module_symbol);
  if (module.version != std::string_view(INFER_VERSION)) {
    fault(Fault::Kind::lasting, "{} is of infer {}, not {}", file.string(), module.version,
          INFER_VERSION);
  }
  return module;
}

}  // namespace infer::gpu
