// Models by name, and folders of weights. To use this header, link infer::hub.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "infer/error.h"
#include "infer/inspect.h"

namespace infer::hub {

/// A download failed for a reason that may be temporary, such as a lost connection. It is worth
/// trying again later.
class INFER_API Unreachable : public Error {
 public:
  explicit Unreachable(const std::string& message) : Error(ErrorCode::io_error, message) {}
};

/// Callbacks that follow a download. Each is optional.
struct Listener {
  std::function<void(std::string_view)> notice{};
  /// Reports the bytes received of the current file. A `total` of 0 means that its transfer has
  /// ended.
  std::function<void(std::uintmax_t done, std::uintmax_t total)> progress{};
  /// Called several times a second. To cancel the download, throw from it.
  std::function<void()> watch{};
};

/// A model whose files are all on the local disk.
struct INFER_API Located {
  std::filesystem::path file;  ///< An ONNX file or a safetensors file.
  /// For safetensors: the contents of an ONNX file that refers to the weights.
  std::string graph{};

  [[nodiscard]] Model load(const Options& options) const;
  [[nodiscard]] Inspection inspect(const ModelLimits& limits) const;

  /// `file`, and the paths beside it where labels and preprocessing are looked for. Those paths
  /// need not exist.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// A string that changes whenever any of files() is written, created or removed.
  [[nodiscard]] std::string stamp() const;
};

/// Finds a model, and downloads it if necessary. `argument` is a file, a folder, a name in the
/// catalogue, or hf:OWNER/REPOSITORY. The network is used only for a name that is neither an
/// existing path nor already stored. `limits` bound the size of the download.
INFER_API Located locate(const std::string& argument, const Listener& listener = {},
                         const ModelLimits& limits = {});

/// Loads whatever locate() takes, and downloads it first if need be.
INFER_API Model load(const std::string& argument, const Options& options = {},
                     const Listener& listener = {});

/// A model in the local store of downloads.
struct Stored {
  std::string name;
  std::string commit;
  std::filesystem::path path;    ///< Can be given to locate() in place of the name.
  std::filesystem::path folder;  ///< Holds `path` and the model's other files.
  std::uintmax_t bytes = 0;
};

/// Downloads the model's missing or damaged files, and updates a branch to its latest commit. The
/// download is test-loaded before it replaces anything, so if this throws, the stored model is
/// unchanged.
INFER_API Stored pull(const std::string& name, const Listener& listener = {},
                      const ModelLimits& limits = {});
/// If `argument` is a model's name, returns the stored model, and pulls it first if it is not
/// stored. Returns nothing if locate() would take `argument` as a path.
INFER_API std::optional<Stored> store_if_named(const std::string& argument,
                                               const Listener& listener = {},
                                               const ModelLimits& limits = {});
/// The stored models, sorted by name. One whose record cannot be read is skipped, and reported to
/// the listener.
INFER_API std::vector<Stored> list_stored(const Listener& listener = {});
/// Removes a model from the store. Throws if the store has nothing under that name.
INFER_API void remove_stored(const std::string& name);

struct CatalogueEntry {
  std::string_view name;
  std::string_view licence;
  std::string_view description;
  std::string_view repository;
  std::string_view commit;
  std::string_view sha256;  ///< The SHA-256 of the repository's model.safetensors.
};

std::span<const CatalogueEntry> catalogue();

}  // namespace infer::hub
