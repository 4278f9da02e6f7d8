// The store has a folder for each name. In it are a record, and a folder for the commit's files.
#pragma once

#include <map>

#include "base/file.h"
#include "hub/name.h"

namespace infer::hub {

/// Describes a stored model. The record is written last, so a model that has a record is complete.
struct Record {
  std::string name;
  std::string commit;
  std::string model{};                         ///< The ONNX file. Empty for safetensors.
  std::map<std::string, std::string> files{};  ///< The SHA-256 of each.
};

/// The store's folder for one name.
class Shelf {
 public:
  explicit Shelf(const Name& name);
  explicit Shelf(std::filesystem::path folder) : folder_(std::move(folder)) {}

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }

  /// Returns nothing if the record is missing or damaged.
  [[nodiscard]] std::optional<Record> record() const;
  [[nodiscard]] Stored describe(const Record& record) const;

  /// Creates the folder and locks it, waiting for other processes. The lock lasts as long as the
  /// result.
  [[nodiscard]] File lock() const;

  /// Where a pull collects its downloads. The model's files go into the subfolder "files".
  [[nodiscard]] std::filesystem::path incoming() const { return folder_ / ".incoming"; }

  /// Removes the record's files from incoming(). Partial downloads stay, so that the next pull can
  /// resume them.
  void drop_incoming(const Record& record) const;

  /// Moves the incoming files into place, writes the record, and removes all else. Returns the
  /// record as it was written.
  [[nodiscard]] Record keep(Record record, const std::optional<Record>& earlier) const;

 private:
  std::filesystem::path folder_;
};

}  // namespace infer::hub
