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

/// The bytes that it may use, given the host, its cgroup and its limit on address space.
INFER_API std::size_t available_memory();

/// Threads that several models share. Copies refer to the same threads, which end with the last
/// copy or model. One run at a time gets their help; another runs on its caller's thread alone.
class INFER_API ThreadPool {
 public:
  /// `threads` counts the caller of a run, so a pool of 1 starts none. 0 means available_cores().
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

/// The arithmetic of a model of floats. The layers that a file has quantised run in int8 on the CPU
/// whatever this says.
enum class Precision {
  /// A tensor that the caller gives is computed in fp32. A picture, whose bytes had 8 bits, is
  /// computed with about 11: products of 16-bit integers on an x86 CPU, and tf32 on a GPU.
  automatic,
  fp32,  ///< Strict, for pictures too.
  tf32,  ///< A GPU's tensor cores multiply 10-bit mantissas. The rest, and the CPU, stay fp32.
  fp16,  ///< On a GPU, tensors and weights are halves. Sums, and the CPU, stay fp32.
  fast,  ///< For tensors too: 16-bit integers on an x86 CPU, and fp16 on a GPU.
};

enum class LogLevel { debug, notice };

/// What a model may ask for. Past one of these it is refused, with ErrorCode::limit_exceeded,
/// before the memory is taken.
struct ModelLimits {
  /// The ONNX file and the external data that it uses, together.
  std::size_t file_bytes = std::size_t{4} << 30U;
  /// Any one tensor: a weight, an input, or one that a node computes.
  std::size_t tensor_bytes = std::size_t{2} << 30U;
  /// Counted with every call of a function written out.
  std::size_t nodes = 100'000;
  /// Of functions and branches within one another.
  std::size_t nesting = 32;
  /// The constants that are computed at load or for a plan, as far as they are alive at once.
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

struct Options {
  /// "auto", "cpu", "cuda" or "cuda:N". Only "auto" may fall back to another device.
  std::string device = "auto";
  /// Threads in one run, the caller's included. 0 means available_cores().
  int threads = 0;
  /// In place of threads of the model's own. Leave `threads` at 0.
  std::optional<ThreadPool> pool{};
  /// Names of tensors within the graph, such as an embedding. They follow the model's own outputs.
  std::vector<std::string> extra_outputs{};
  Kernels kernels = Kernels::automatic;
  ModelLimits limits{};
  /// Receives the library's messages, on whichever thread is using the model. It may not run or
  /// plan that model.
  std::function<void(LogLevel, std::string_view)> log{};

  Precision precision = Precision::automatic;

  // The rest concerns only the GPU.
  /// The most scratch memory that cuDNN and cuBLAS get in one plan, in bytes.
  std::size_t workspace_limit = std::size_t{256} << 20U;
  /// The most bytes that the model takes for weights, arenas and workspaces together.
  std::size_t gpu_memory_limit = std::numeric_limits<std::size_t>::max();
  /// How long the GPU or its libraries may stay silent before they count as hung.
  std::chrono::milliseconds gpu_timeout = std::chrono::seconds(20);
  /// Where choices of algorithm are kept. Empty means "infer" in the XDG cache folder.
  std::filesystem::path cache_dir{};
  /// Folders to search for NVIDIA's libraries before the system's, such as a site-packages folder.
  std::vector<std::filesystem::path> cuda_path{};
  /// The most that the cache takes on disk, in bytes.
  std::size_t cache_limit = std::size_t{32} << 20U;
  /// If false, a load does not wait for the GPU, and with "auto" no run does. The CPU answers, and
  /// the GPU starts on a thread of the model's own, at Model::keep_on_gpu() or if runs still come
  /// after a second. Only the model's end waits for that thread.
  bool wait_for_gpu = true;
  /// Hears of each move to or from a GPU, and of each new reason for one, under the rules of `log`.
  /// `has_failed` is false on the way to the GPU, and on a host without one.
  std::function<void(const Placement&, bool has_failed)> on_placement{};

  static constexpr std::string_view default_embedding = "auto";
  /// A tensor that becomes the last output, and that a Predictor adds to its answers.
  /// `default_embedding` is the vector before the classifier.
  std::string embedding{};
  /// In place of those that the file declares, in the order of the inputs. An empty one stays.
  std::vector<Shape> input_shapes{};
  /// Every input counts as a picture for Precision::automatic, also in a Session and in plan(). The
  /// model then needs no fp32 copy of its weights.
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
  /// The file says float16, which infer takes and gives as float32.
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

  /// The same for a file's contents, which need not outlive the call. External data and config.json
  /// are looked for beside `place`, and without one not at all.
  static Model from_bytes(Bytes bytes, const Options& options = {},
                          const std::filesystem::path& place = {});

  /// The SHA-256 of the files that were read, one after another; or of the contents, if none was.
  /// It reads them again, and is empty if they have changed or were pipes.
  [[nodiscard]] std::string digest() const;

  /// Those files: the model's own, and then any external data.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// Whether one of those files has been written or replaced since.
  [[nodiscard]] bool has_changed() const;

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const noexcept;
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const noexcept;

  /// The file's `metadata_props`.
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const noexcept;

  [[nodiscard]] const ModelDescription& description() const noexcept;

  /// Where the model runs now, as far as its latest plans and runs have shown.
  [[nodiscard]] Placement placement() const;

  /// For a service. A thread of the model's own plans for inputs of these shapes on the GPU, and
  /// brings them back there after a fault, whether or not runs come. From then on placement() says
  /// where they run, or where the device stands if the model refuses them.
  void keep_on_gpu(std::span<const Shape> input_shapes) const;

  /// The threads in one run.
  [[nodiscard]] int threads() const noexcept;

 private:
  friend class Engine;
  INFER_HIDDEN explicit Model(std::shared_ptr<const class Engine> engine);

  std::shared_ptr<const class Engine> engine_;
};

}  // namespace infer
