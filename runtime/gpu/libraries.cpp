#include "gpu/libraries.h"

#include "gpu/fault.h"

namespace infer::gpu {
namespace {

namespace fs = std::filesystem;

std::string file_name(Library library) {
  switch (library) {
    case Library::runtime: return fmt::format("libcudart.so.{}", INFER_CUDA_MAJOR);
    case Library::cublas_lt: return fmt::format("libcublasLt.so.{}", INFER_CUDA_MAJOR);
    case Library::cublas: return fmt::format("libcublas.so.{}", INFER_CUDA_MAJOR);
    case Library::cudnn: break;
  }
  return "libcudnn.so.9";
}

std::optional<fs::path> find_in(const std::vector<fs::path>& folders, const std::string& name) {
  std::error_code ignored;
  for (const fs::path& folder : folders) {
    if (fs::exists(folder / name, ignored)) return folder / name;
  }
  return std::nullopt;
}

}  // namespace

fs::path module_folder() {
  if (INFER_CUDA_MAJOR == 0) {
    fault(Fault::Kind::lasting,
          "this build has no CUDA back end: it was made without the CUDA Toolkit and cuDNN");
  }
  // The probe lies in the folder itself.
  const fs::path here = own_folder();
  return here.filename() == "infer-cuda" ? here : here / "infer-cuda";
}

// Each may be a folder of libraries, an installation, site-packages, or its "nvidia" folder.
std::vector<fs::path> search_folders(const Options& options) {
  std::vector<fs::path> folders;
  std::error_code ignored;
  for (const fs::path& given : options.cuda_path) {
    if (given.empty()) continue;
    const fs::path root = fs::absolute(given, ignored);
    const fs::path packages = fs::exists(root / "nvidia", ignored) ? root / "nvidia" : root;
    folders.insert(folders.end(), {root, root / "lib", root / "lib64"});
    for (const std::string& package : {fmt::format("cu{}", INFER_CUDA_MAJOR), std::string("cudnn"),
                                       std::string("cublas"), std::string("cuda_runtime")}) {
      folders.push_back(packages / package / "lib");
    }
  }
  return folders;
}

std::vector<fs::path> build_folders() { return {INFER_CUDA_FOLDER, INFER_CUDNN_FOLDER}; }

SharedLibrary load_library(Library library, const Options& options) {
  const std::string name = file_name(library);
  auto file = find_in(search_folders(options), name);
  if (!file && !SharedLibrary::is_installed(name)) {
    file = find_in(build_folders(), name);
  }
  return SharedLibrary(file.value_or(name));
}

// The module names these libraries too, and gets the ones that are loaded already.
const Module& load_module(const Options& options) {
  const fs::path file = module_folder() / "libinfer_cuda.so";
  for (const Library each :
       {Library::runtime, Library::cublas_lt, Library::cublas, Library::cudnn}) {
    load_library(each, options);
  }
  const Module& module = *SharedLibrary(file).symbol<const Module>(module_symbol);
  if (module.version != std::string_view(INFER_VERSION)) {
    fault(Fault::Kind::lasting, "{} is of infer {}, not {}", file.string(), module.version,
          INFER_VERSION);
  }
  return module;
}

}  // namespace infer::gpu
