#include "engine/gpu/libraries.h"

#include <algorithm>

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
  folders.insert(folders.end(), {root, root / "torch/lib"});
  for (const fs::path& each : {root, packages / "cudnn", packages / "cublas", packages / "cu13"})
    std::ranges::copy(library_folders(each), std::back_inserter(folders));
}

/// The site-packages that holds infer's wheel. Empty if infer was installed in another way.
fs::path own_site_packages() {
  const fs::path above = module_folder().parent_path();
  for (std::error_code missing; const fs::path& package : {above, above.parent_path()}) {
    if (fs::exists(package / "__init__.py", missing)) return package.parent_path();
  }
  return {};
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
  // The wheel's own environment need not be activated.
  for (const fs::path& prefix :
       {prefix_of(own_site_packages()), fs::path(environment("VIRTUAL_ENV")),
        fs::path(environment("CONDA_PREFIX"))}) {
    if (prefix.empty()) continue;
    std::ranges::copy(library_folders(prefix), std::back_inserter(folders));
    for (const fs::path& packages : site_packages_of(prefix)) add_folders_below(packages, folders);
  }
  for (const fs::path& root : installations()) {
    if (!root.empty()) std::ranges::copy(library_folders(root), std::back_inserter(folders));
  }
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
  return SharedLibrary(file.value_or(name).string());
}

std::size_t cuda_version_of(const SharedLibrary& cudnn) {
  return cudnn.symbol<std::size_t()>("cudnnGetCudartVersion")();
}

// The module needs cuDNN and cuBLASLt too, and the loader gives it the copies already loaded.
const Module& load_module(const Options& options) {
  const fs::path file = module_folder() / module_library;
  const SharedLibrary cudnn = load_library(cudnn_library, options);
  load_library(cublas_library(cuda_version_of(cudnn)), options);
  load_parts(cudnn);
  const Module& module = *SharedLibrary(file.string()).symbol<const Module>(module_symbol);
  if (module.version != std::string_view(INFER_VERSION)) {
    fault(Fault::Kind::lasting, "{} is of infer {}, not {}", file.string(), module.version,
          INFER_VERSION);
  }
  return module;
}

}  // namespace infer::gpu
