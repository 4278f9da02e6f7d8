#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "infer/bytes.h"
#include "infer/export.h"
#include "infer/tensor.h"

namespace infer {

/// The library's version, as "major.minor.patch".
INFER_API std::string_view version() noexcept;

/// The cores that this process may use, given its affinity mask and its cgroup's CPU quota.
INFER_API int available_cores();

/// The bytes of memory that this process may use, given the host's memory, its cgroup's limit and
/// its limit on address space.
INFER_API std::size_t available_memory();

/// Worker threads that several models can share. Copies of a pool refer to the same threads, which
/// end when the last copy, and the last model that uses them, is destroyed.
///
/// The workers serve one run at a time. A run that starts while they are busy does not wait: it
/// uses its caller's thread alone.
class INFER_API ThreadPool {
 public:
  /// `threads` includes the thread that calls a run, so a pool of 1 starts no workers. 0 means
  /// available_cores().
  explicit ThreadPool(int threads = 0);

  [[nodiscard]] int threads() const noexcept;

 private:
  friend class WorkerPool;
  std::shared_ptr<class WorkerPool> workers_;
};

enum class Kernels {
  automatic,  ///< Tuned kernels where they apply, Eigen elsewhere.
  eigen,      ///< The general Eigen path only.
};

/// The arithmetic for a floating-point model. On the CPU, layers that the model file has quantised
/// run in int8 whatever the precision.
enum class Precision {
  /// A tensor that the caller supplies is computed in fp32. A picture has only 8 bits a channel, so
  /// it is computed with about 11 bits: 16-bit integer products on an x86 CPU, and tf32 on a GPU.
  automatic,
  fp32,  ///< Strict fp32, for pictures too.
  tf32,  ///< A GPU's tensor cores multiply 10-bit mantissas. All else, and the CPU, is fp32.
  fp16,  ///< On a GPU, tensors and weights are fp16 and sums are fp32. The CPU uses fp32.
  fast,  ///< For tensors as well as pictures: 16-bit integers on an x86 CPU, and fp16 on a GPU.
};

enum class LogLevel { debug, notice };

/// Limits on a model's size. A model that exceeds a limit is refused with
/// ErrorCode::limit_exceeded, before the memory is allocated.
struct ModelLimits {
  /// The ONNX file and the external data that it uses, together.
  std::size_t file_bytes = std::size_t{4} << 30U;
  /// Any one tensor: a weight, an input, or one that a node computes.
  std::size_t tensor_bytes = std::size_t{2} << 30U;
  /// The number of nodes, after every function call is inlined.
  std::size_t nodes = 100'000;
  /// The depth to which functions and branches may be nested.
  std::size_t nesting = 32;
  /// The most memory that constant folding may hold at once, at load or while making a plan.
  std::size_t folding_bytes = std::size_t{768} << 20U;
  /// The working memory of one session.
  std::size_t arena_bytes = std::size_t{4} << 30U;
  /// The iterations of all loops in one run.
  std::size_t loop_iterations = 100'000;
};

/// Where a model runs, and why.
struct Placement {
  std::string device{};  ///< "cpu" or "cuda:N".
  std::string reason{};  ///< Why a better device is not in use. Empty if nothing fell back.
};

/// Options for loading a model. They hold for every session and predictor that uses the model.
struct Options {
  /// "auto", "cpu", "cuda" or "cuda:N". Only "auto" may fall back to another device.
  std::string device = "auto";
  /// Threads in one run, the caller's included. 0 means available_cores().
  int threads = 0;
  /// A shared pool, in place of the model's own threads. If you set it, leave `threads` at 0.
  std::optional<ThreadPool> pool{};
  /// Names of intermediate tensors to return too, such as an embedding. They come after the model's
  /// own outputs.
  std::vector<std::string> extra_outputs{};
  Kernels kernels = Kernels::automatic;
  ModelLimits limits{};
  /// Receives the library's messages, on whichever thread is using the model. The callback must not
  /// run or plan that model.
  std::function<void(LogLevel, std::string_view)> log{};

  Precision precision = Precision::automatic;

  // The options from here to `on_placement` concern only the GPU.

  /// The most scratch memory that cuDNN and cuBLAS get in one plan, in bytes.
  std::size_t workspace_limit = std::size_t{256} << 20U;
  /// The most GPU memory for the model's weights, arenas and workspaces together, in bytes.
  std::size_t gpu_memory_limit = std::numeric_limits<std::size_t>::max();
  /// How long the GPU or its libraries may go without responding before they count as hung.
  std::chrono::milliseconds gpu_timeout = std::chrono::seconds(20);
  /// The folder that caches the choices of GPU algorithm. Empty means "infer" in the XDG cache
  /// folder.
  std::filesystem::path cache_dir{};
  /// Folders to search for NVIDIA's libraries before the system's, such as a site-packages folder.
  std::vector<std::filesystem::path> cuda_path{};
  /// The most that the cache takes on disk, in bytes.
  std::size_t cache_limit = std::size_t{32} << 20U;
  /// If false, loading does not wait for the GPU to start, and with the device "auto" no run waits
  /// either: the CPU answers meanwhile. The GPU starts on a background thread, when
  /// Model::keep_on_gpu() is called or if runs are still arriving a second after the load. Only the
  /// model's destruction waits for that thread.
  bool wait_for_gpu = true;
  /// Called when the model moves to or from a GPU, and when Placement::reason changes. The rules
  /// for `log` apply to this callback too. `has_failed` is true only if a GPU has failed: it is
  /// false on a move to the GPU, and on a host that has no GPU.
  std::function<void(const Placement&, bool has_failed)> on_placement{};

  static constexpr std::string_view default_embedding = "auto";
  /// The name of a tensor to use as an embedding. It becomes the model's last output, and a
  /// Predictor adds it to each answer. `default_embedding` selects the vector that feeds the
  /// classifier layer.
  std::string embedding{};
  /// Overrides the input shapes that the file declares, in the order of the inputs. An empty shape
  /// keeps the declared one.
  std::vector<Shape> input_shapes{};
  /// Makes Precision::automatic treat every input as a picture, even in a Session and in plan().
  /// The model then needs no fp32 copy of its weights.
  bool pictures_only = false;
  /// The memory, in bytes, for the CPU's plans for the input shapes that were used last. The
  /// weights that all plans share do not count.
  std::size_t plan_cache_limit = std::size_t{128} << 20U;
};

/// An input or output as the model file declares it.
struct TensorInfo {
  std::string name{};
  DataType type = DataType::float32;
  /// -1 marks a dimension that the file leaves free.
  Shape shape{};
  /// False if the file does not even give a rank. `shape` is then empty.
  bool has_shape = true;
  /// The file declares float16. The caller passes and receives float32 all the same.
  bool is_half = false;
  /// The names that the file gives to dimensions. Empty, or missing at the end, where it gives
  /// none.
  std::vector<std::string> dimension_names{};
};

/// What a model file says of itself.
struct ModelDescription {
  std::string producer{};
  std::string domain{};
  std::optional<std::int64_t> version{};
  std::string text{};
  std::string graph_name{};
  std::string graph_text{};
  /// The file ends in a ZipMap, whose scores infer gives as a tensor.
  bool has_zip_map = false;
};

/// A loaded network. It is immutable and cheap to copy: share one between threads.
class INFER_API Model {
 public:
  /// Reads, checks and optimises an ONNX file, and opens its device. Throws if any node in it
  /// cannot run.
  static Model load(const std::filesystem::path& path, const Options& options = {});

  /// Like load(), for a file's contents, which need not outlive the call. `place` is the path that
  /// the file would have: external data and config.json are looked for beside it. With no `place`,
  /// they are not looked for.
  static Model from_bytes(Bytes bytes, const Options& options = {},
                          const std::filesystem::path& place = {});

  /// The SHA-256 of the concatenated files(), or of the bytes given to from_bytes() if no file was
  /// read. Reads the files again, and returns "" if they have changed or were pipes.
  [[nodiscard]] std::string digest() const;

  /// The files that loading read: the model file, and then any external data.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Whether any of files() has been written or replaced since the model was loaded.
  [[nodiscard]] bool has_changed() const;

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const noexcept;
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const noexcept;

  /// The file's `metadata_props`.
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const noexcept;

  [[nodiscard]] const ModelDescription& description() const noexcept;

  /// Where the model runs now, as far as its latest plans and runs have shown.
  [[nodiscard]] Placement placement() const;

  /// Keeps inputs of these shapes ready on the GPU, for a long-running service. A background thread
  /// plans for them, and moves them back to the GPU after a fault, even while no runs arrive. From
  /// then on, placement() says where these shapes run. If the model cannot take them, it gives the
  /// state of the device instead.
  void keep_on_gpu(std::span<const Shape> input_shapes) const;

  /// The number of threads in one run, the caller's included.
  [[nodiscard]] int threads() const noexcept;

 private:
  friend class Engine;
  INFER_HIDDEN explicit Model(std::shared_ptr<const class Engine> engine);

  std::shared_ptr<const class Engine> engine_;
};

}  // namespace infer
