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

/// A download has failed for a reason that may pass.
class INFER_API Unreachable : public Error {
 public:
  explicit Unreachable(const std::string& message) : Error(ErrorCode::io_error, message) {}
};

/// Who hears of a download.
struct Listener {
  std::function<void(std::string_view)> notice{};
  /// The bytes of the file that is arriving. A `total` of 0 means that its transfer has ended.
  std::function<void(std::uintmax_t done, std::uintmax_t total)> progress{};
  /// Called several times a second. To stop, throw.
  std::function<void()> watch{};
};

/// A model whose files are all here.
struct INFER_API Located {
  std::filesystem::path file;  ///< ONNX, or else safetensors.
  std::string graph{};         ///< For those: an ONNX file that points into them.

  [[nodiscard]] Model load(const Options& options) const;
  [[nodiscard]] Inspection inspect(const ModelLimits& limits) const;

  /// `file`, and every place beside it at which a description of the model is looked for.
  [[nodiscard]] std::vector<std::filesystem::path> files() const;

  /// A text that changes with any of those.
  [[nodiscard]] std::string stamp() const;
};

/// Takes a file, a folder, a name of the catalogue or hf:OWNER/REPOSITORY. Only a name that is
/// neither an existing path nor stored reaches the network. `limits` bound the download.
INFER_API Located locate(const std::string& argument, const Listener& listener = {},
                         const ModelLimits& limits = {});

/// Loads whatever locate() takes, and downloads it first if need be.
INFER_API Model load(const std::string& argument, const Options& options = {},
                     const Listener& listener = {});

struct Stored {
  std::string name;
  std::string commit;
  std::filesystem::path path;    ///< What locate() takes in place of the name.
  std::filesystem::path folder;  ///< It holds `path` and all else of the model.
  std::uintmax_t bytes = 0;
};

/// Fetches what is missing or damaged, and moves on to a branch's latest commit. The download is
/// loaded before it replaces anything. If this throws, the store has the model that it had.
INFER_API Stored pull(const std::string& name, const Listener& listener = {},
                      const ModelLimits& limits = {});
/// Nothing unless locate() would take the argument for a name. It pulls only what is not stored.
INFER_API std::optional<Stored> store_if_named(const std::string& argument,
                                               const Listener& listener = {},
                                               const ModelLimits& limits = {});
/// The listener hears of any record that cannot be read.
INFER_API std::vector<Stored> list_stored(const Listener& listener = {});
/// Throws unless something of it is stored.
INFER_API void remove_stored(const std::string& name);

struct CatalogueEntry {
  std::string_view name;
  std::string_view licence;
  std::string_view description;
  std::string_view repository;
  std::string_view commit;
  std::string_view sha256;  ///< Of its model.safetensors.
};

std::span<const CatalogueEntry> catalogue();

}  // namespace infer::hub
