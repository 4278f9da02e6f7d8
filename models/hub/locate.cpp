#include "base/json.h"
#include "base/storage.h"
#include "hub/architectures.h"
#include "hub/store.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

Located in_folder(const fs::path& folder, const Origin& origin) {
  std::vector<std::string> files;
  for (const fs::path inner : {"", "onnx"}) {
    for (std::error_code missing;
         const fs::path& file : fs::directory_iterator(folder / inner, missing)) {
      if (!file.filename().native().starts_with('.')) files.push_back(inner / file.filename());
    }
  }
  if (const std::string model = choose_onnx(files); !model.empty()) return {folder / model};
  if (std::ranges::count(files, config_file) == 0) {
    fail(ErrorCode::io_error, "the folder holds no ONNX file, nor {} and {}", config_file,
         weights_file);
  }
  return {folder / weights_file, build_graph(folder, origin)};
}

Located at_path(const fs::path& path, const std::string& title, const Origin& origin) {
  std::error_code error;
  if (fs::is_directory(path, error)) return about(title, [&] { return in_folder(path, origin); });
  if (path.filename() != weights_file) return {path};
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  return {path, about(title, [&] { return build_graph(folder, {folder}); })};
}

}  // namespace

Model Located::load(const Options& options) const {
  return graph.empty() ? Model::load(file, options) : Model::from_bytes(graph, options, file);
}

Inspection Located::inspect(const ModelLimits& limits) const {
  return graph.empty() ? infer::inspect(file, limits) : infer::inspect(graph, limits, file);
}

std::string Located::stamp() const {
  std::string text = file.native() + file_stamp(file);
  for (const std::string_view name : describing_files) {
    text += file_stamp(file.parent_path() / name) + file_stamp(file.parent_path() / ".." / name);
  }
  return text;
}

Located locate(const std::string& argument, const Listener& listener) {
  std::error_code error;
  if (fs::exists(fs::symlink_status(argument, error)))
    return at_path(argument, argument, {argument});
  const std::optional<Name> name = Name::parse(argument);
  if (!name && argument.find_first_of("./") == std::string::npos) {
    fail(ErrorCode::io_error,
         "{}: cannot open: No such file or directory, and the catalogue has: {}", argument,
         catalogue_names());
  }
  if (!name) return {argument};

  const Shelf shelf(*name);
  const std::optional<Record> record = shelf.record();
  const auto is_there = [&](const auto& file) {
    return fs::exists(shelf.folder() / record->commit / file.first, error);
  };
  const bool is_stored = record && (name->pinned == nullptr || record->commit == name->revision) &&
                         std::ranges::all_of(record->files, is_there);
  return at_path((is_stored ? shelf.describe(*record) : pull(argument, listener)).path, argument,
                 {name->repository, name->revision});
}

}  // namespace infer::hub
