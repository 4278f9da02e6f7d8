#include "hub/locate.h"

#include "base/json.h"
#include "base/os/file.h"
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
      if (!file.filename().string().starts_with('.'))
        files.push_back((inner / file.filename()).generic_string());
    }
  }
  if (const std::string model = choose_onnx(files); !model.empty()) return {folder / model};
  if (std::ranges::count(files, config_file) == 0) {
    fail(ErrorCode::io_error, "the folder holds no ONNX file, nor {} and {}", config_file,
         weights_file);
  }
  return {folder / weights_file, build_graph(folder, origin)};
}

}  // namespace

Located locate_path(const fs::path& path, const Origin& origin) {
  if (std::error_code error; fs::is_directory(path, error)) return in_folder(path, origin);
  if (path.filename() != weights_file) return {path};
  const fs::path folder = path.has_parent_path() ? path.parent_path() : ".";
  return {path, build_graph(folder, {folder.string()})};
}

Model Located::load(const Options& options) const {
  return graph.empty() ? Model::load(file, options) : Model::from_bytes(graph, options, file);
}

Inspection Located::inspect(const ModelLimits& limits) const {
  return graph.empty() ? infer::inspect(file, limits) : infer::inspect(graph, limits, file);
}

std::vector<fs::path> Located::files() const {
  const fs::path folder = file.parent_path();
  std::vector all{file, folder / imagenet_file};
  std::error_code error;
  const bool looks_above =
      fs::absolute(file, error).lexically_normal().parent_path().filename() == "onnx";
  for (const std::string_view name : describing_files) {
    all.push_back(folder / name);
    if (looks_above) all.push_back(folder / ".." / name);
  }
  return all;
}

std::string Located::stamp() const {
  std::string text = file.string();
  for (const fs::path& each : files()) text += file_stamp(each);
  return text;
}

std::optional<Stored> store_if_named(const std::string& argument, const Listener& listener,
                                     const ModelLimits& limits) {
  std::error_code error;
  if (fs::exists(fs::symlink_status(argument, error))) return std::nullopt;
  const std::optional<Name> name = Name::parse(argument);
  if (!name) return std::nullopt;
  const Shelf shelf(*name);
  const std::optional<Record> record = shelf.record();
  const auto is_there = [&](const auto& file) {
    return fs::exists(shelf.folder() / record->commit / file.first, error);
  };
  const bool is_stored = record && (name->pinned == nullptr || record->commit == name->revision) &&
                         std::ranges::all_of(record->files, is_there);
  return is_stored ? shelf.describe(*record) : pull(argument, listener, limits);
}

Located locate(const std::string& argument, const Listener& listener, const ModelLimits& limits) {
  if (const std::optional<Stored> stored = store_if_named(argument, listener, limits)) {
    const Name name = Name::of(argument);
    return about(argument, [&] {
      return locate_path(stored->path, {name.repository, name.revision});
    });
  }
  if (std::error_code error; fs::exists(fs::symlink_status(argument, error)))
    return about(argument, [&] { return locate_path(argument, {argument}); });
  if (argument.find_first_of("./") == std::string::npos) {
    fail(ErrorCode::io_error,
         "{}: cannot open: No such file or directory, and the catalogue has: {}", argument,
         catalogue_names());
  }
  return {argument};
}

Model load(const std::string& argument, const Options& options, const Listener& listener) {
  return guarded([&] { return locate(argument, listener, options.limits).load(options); });
}

}  // namespace infer::hub
