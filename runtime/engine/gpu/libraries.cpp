#include "engine/gpu/libraries.h"

#include "base/os/environment.h"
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

/// `root` may be a folder of libraries, an installation, site-packages, or its "nvidia" folder.
void add_folders_below(const fs::path& root, std::vector<fs::path>& folders) {
  std::error_code ignored;
  const fs::path packages = fs::exists(root / "nvidia", ignored) ? root / "nvidia" : root;
  folders.insert(folders.end(), {root, root / "lib", root / "lib64", root / "torch/lib"});
  for (const char* package : {"cudnn", "cublas", "cu13"})
    folders.push_back(packages / package / "lib");
}

/// The site-packages that holds infer's wheel. Empty if infer was installed in another way.
fs::path own_site_packages() {
  const fs::path package = module_folder().parent_path().parent_path();
  std::error_code ignored;
  return fs::exists(package / "__init__.py", ignored) ? package.parent_path() : fs::path();
}

/// The environment that holds infer's wheel, which need not be active. Empty if there is none.
fs::path own_environment() {
  const fs::path python = own_site_packages().parent_path();  // PREFIX/lib/python3.N
  return python.filename().string().starts_with("python3") ? python.parent_path().parent_path()
                                                           : fs::path();
}

/// conda puts libraries in the environment's "lib", and pip in its site-packages.
void add_folders_of_environment(const fs::path& prefix, std::vector<fs::path>& folders) {
  if (prefix.empty()) return;
  folders.push_back(prefix / "lib");
  std::error_code error;
  for (fs::directory_iterator at(prefix / "lib", error); !error && at != end(at);
       at.increment(error)) {
    if (at->path().filename().string().starts_with("python3"))
      add_folders_below(at->path() / "site-packages", folders);
  }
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

std::vector<fs::path> search_folders(const Options& options) {
  std::vector<fs::path> folders;
  for (std::error_code ignored; const fs::path& given : options.cuda_path) {
    if (!given.empty()) add_folders_below(fs::absolute(given, ignored), folders);
  }
  if (const fs::path packages = own_site_packages(); !packages.empty())
    add_folders_below(packages, folders);
  return folders;
}

std::vector<fs::path> fallback_folders() {
  std::vector<fs::path> folders;
  add_folders_of_environment(own_environment(), folders);
  for (const char* variable : {"VIRTUAL_ENV", "CONDA_PREFIX"})
    add_folders_of_environment(environment(variable), folders);
  for (const fs::path built_with : {INFER_CUDA_FOLDER, INFER_CUDNN_FOLDER}) {
    if (!built_with.empty()) folders.push_back(built_with);
  }
  return folders;
}

SharedLibrary load_library(const std::string& name, const Options& options) {
  auto file = find_in(search_folders(options), name);
  if (!file && !SharedLibrary::is_installed(name)) {
    file = find_in(fallback_folders(), name);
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
