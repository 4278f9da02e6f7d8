// infer-probe: tries the GPU stack link by link. gpu/probe_protocol.h says how it is called.
#include <cudnn_graph.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "base/os/environment.h"
#include "base/os/process.h"
#include "engine/cuda/driver.h"
#include "engine/gpu/fault.h"
#include "engine/gpu/libraries.h"
#include "engine/gpu/probe_protocol.h"
#include "engine/session/device.h"
#include "engine/session/verify.h"

namespace infer::cuda {
namespace {

namespace protocol = gpu::protocol;
using gpu::fault;
using Kind = gpu::Fault::Kind;

/// Starts with a line break, in case a library has left a line open.
void say(std::string_view verb, std::string text = {}) {
  std::ranges::replace(text, '\n', ' ');
  fmt::print("\n{}{} {}\n", protocol::mark, verb, text);
  std::fflush(stdout);
}

void report_memory(const Gpu& gpu) {
  const auto use = memory_use(gpu);
  if (!use) return say(protocol::finding, fmt::format("cuda:{}: NVML cannot tell", gpu.ordinal));
  say(protocol::finding, fmt::format("cuda:{}: {} free of {}", gpu.ordinal,
                                     size_text(use->free_bytes), size_text(gpu.memory_bytes)));
  for (const MemoryUse::Holder& holder : use->holders) {
    say(protocol::finding,
        fmt::format("cuda:{}: process {} ({}) holds {}", gpu.ordinal, holder.process,
                    holder.name.empty() ? "unknown" : holder.name,
                    holder.bytes ? size_text(*holder.bytes) : "some"));
  }
}

/// The driver and the GPU that the libraries must support.
struct Host {
  int driver_version;
  Gpu gpu;
};

Host try_driver(std::optional<int> ordinal) {
  say(protocol::link, "driver");
  const Driver driver;
  say(protocol::finding,
      fmt::format("for {} in {}", driver.description(), cu().file.file().parent_path().string()));
  say(protocol::link, "devices");
  const std::vector<Gpu> gpus = Driver::gpus();
  for (const Gpu& gpu : gpus) {
    say(protocol::finding, fmt::format("cuda:{}: {}, sm_{}, {} SMs", gpu.ordinal, gpu.name,
                                       gpu.architecture, gpu.multiprocessors));
  }
  const Gpu chosen = choose_gpu(gpus, ordinal);
  say(protocol::link, "memory");
  for (const Gpu& gpu : gpus) report_memory(gpu);
  return {driver.cuda_version(), chosen};
}

void report_library(const SharedLibrary& library, const std::string& version) {
  say(protocol::finding, fmt::format("{}, {}", version, library.file().string()));
}

/// `host` is empty for a device profile. Returns the CUDA version that cuDNN was built for.
int try_cudnn(const Options& options, const std::optional<Host>& host) {
  say(protocol::link, "cuDNN");
  // Load all of cuDNN now. Otherwise a missing or mismatched part silently disables fast engines.
  set_environment("CUDNN_LIB_CONFIG", "FULL");
  const SharedLibrary cudnn = gpu::load_library(gpu::cudnn_library, options);
  const std::size_t version = cudnn.symbol<decltype(cudnnGetVersion)>("cudnnGetVersion")();
  const auto cuda = static_cast<int>(gpu::cuda_version_of(cudnn));
  report_library(cudnn, fmt::format("{}.{}.{} for CUDA {}", version / 10000, version / 100 % 100,
                                    version % 100, cuda_version_text(cuda)));
  const std::string file = cudnn.file().string();
  const int major = cuda / 1000;
  if (major != 12 && major != 13) {
    fault(Kind::lasting, "{} is for CUDA {}, and infer needs a cuDNN for CUDA 12 or 13", file,
          major);
  }
  if (!host && version < 90800) {
    fault(Kind::lasting, "{} is older than 9.8, the first cuDNN that reads device profiles", file);
  }
  if (host && major > host->driver_version / 1000) {
    fault(Kind::lasting, "{} is for CUDA {}, and the driver supports only CUDA {}", file, major,
          cuda_version_text(host->driver_version));
  }
  if (host && host->gpu.architecture < 75 && (major > 12 || version >= 91100)) {
    fault(Kind::lasting, "{} does not support the {}, which needs cuDNN 9.10 or older, for CUDA 12",
          file, host->gpu.name);
  }
  return cuda;
}

const gpu::Module& try_libraries(const Options& options, const std::optional<Host>& host) {
  const int cuda_version = try_cudnn(options, host);

  say(protocol::link, "cuBLAS");
  const SharedLibrary lt = gpu::load_library(gpu::cublas_library(cuda_version), options);
  const std::size_t version = lt.symbol<decltype(cublasLtGetVersion)>("cublasLtGetVersion")();
  report_library(lt, fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100));

  say(protocol::link, "module");
  const gpu::Module& module = gpu::load_module(options);
  say(protocol::finding, fmt::format("{}, {}", module.version, gpu::module_folder().string()));
  return module;
}

/// A step each for cuDNN, our own kernels and cuBLAS.
Graph trial_network() {
  Graph graph;
  const auto weights = [&](const Shape& shape) {
    Tensor tensor(DataType::float32, shape);
    float phase = 0;
    for (float& value : tensor.mutable_values<float>()) value = std::sin(phase += 1) / 8;
    return graph.add_constant("weights", tensor);
  };
  ValueId last = graph.add_value("input", TensorType{DataType::float32, {1, 16, 16, 16}});
  graph.inputs = {last};
  const auto add = [&](const char* op, std::vector<ValueId> inputs) {
    inputs.insert(inputs.begin(), last);
    last = graph.add_value(op);
    graph.nodes.push_back({op, op, std::move(inputs), {last}});
  };
  add("Conv", {weights({32, 16, 3, 3}), weights({32})});
  add("Relu", {});
  add("MatMul", {weights({14, 8})});
  graph.outputs = {last};
  return graph;
}

/// A cache that always misses, so that cuDNN's heuristics are probed too.
gpu::Cache no_cache() { return gpu::Cache({.cache_dir = null_device_path()}); }

void try_gpu(const gpu::Module& module, const Options& options, int ordinal) {
  say(protocol::link, "handles");
  const std::shared_ptr<Backend> backend =
      module.open(options, no_cache(), ordinal, gpu::Blocks::shared);
  say(protocol::finding, fmt::format("cuDNN and cuBLAS start on {}", backend->device()));

  say(protocol::link, "convolution");
  const Graph graph = trial_network();
  const std::vector<TensorType> inputs{graph.type(graph.inputs[0])};
  const double error = Trial(*compile(graph, backend, {inputs}))
                           .compare(graph, *compile(graph, open_cpu(options), {inputs}),
                                    gpu_precision(options.precision, false));
  for (const auto& file : loaded_libraries()) {
    if (file.filename().string().find("cudnn_") != std::string::npos)
      say(protocol::finding, file.string());
  }
  say(protocol::finding, fmt::format("within {:.1e} of the CPU", error));
}

void try_profile(const gpu::Module& module, const Options& options, const std::string& json) {
  say(protocol::link, "convolution");
  const Graph graph = trial_network();
  compile(graph, module.open_profile(options, no_cache(), {json, "trial", SIZE_MAX}),
          {{graph.type(graph.inputs[0])}});
}

void try_all(const std::vector<std::string>& arguments) {
  const std::string& which = arguments.at(0);
  const Options options{.threads = 1,
                        .gpu_timeout = std::chrono::milliseconds(std::stoll(arguments.at(1))),
                        .cuda_path = {arguments.begin() + 2, arguments.end()}};
  if (which.starts_with('{')) {
    try_profile(try_libraries(options, std::nullopt), options, which);
  } else {
    const Host host = try_driver(which == "any" ? std::nullopt : std::optional(std::stoi(which)));
    try_gpu(try_libraries(options, host), options, host.gpu.ordinal);
  }
  say(protocol::file, gpu::module_folder().string());
  for (const auto& file : loaded_libraries()) say(protocol::file, file.string());
  say(protocol::sound);
}

}  // namespace
}  // namespace infer::cuda

int main(int argc, char** argv) {
  using namespace infer::cuda;
  infer::start_program(argc, argv);
  infer::become_disposable();
  const auto fault = infer::gpu::fault_from([&] { try_all({argv + 1, argv + argc}); });
  if (fault) say(fault->may_pass() ? protocol::passing : protocol::lasting, fault->what());
  std::_Exit(fault ? 1 : 0);  // A broken library may hang in its clean-up too.
}
