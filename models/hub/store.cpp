#include "hub/store.h"

#include <sys/file.h>

#include "base/json.h"
#include "base/storage.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

constexpr int format_version = 1;
constexpr std::string_view record_file = "record.json";

fs::path store_folder() {
  if (cache_home().empty())
    fail(ErrorCode::io_error, "there is no place for models: set XDG_CACHE_HOME or HOME");
  return cache_home() / "infer/models";
}

}  // namespace

Shelf::Shelf(const Name& name) : folder_(store_folder() / percent_encoded(name.text, "-_.@")) {}

std::optional<Record> Shelf::record() const {
  const fs::path path = folder_ / record_file;
  if (std::error_code error; !fs::exists(path, error)) return std::nullopt;
  const Json json = Json::parse(
      about(path.native(), [&] { return InputFile(path).read_all(1U << 24U); }), nullptr, false);
  if (json.contains("version") && json["version"] != format_version) {
    fail(ErrorCode::bad_config, "{}: its version is {}, but this infer reads {}", path.native(),
         json["version"].dump(), format_version);
  }
  try {
    return Record{json.at("name"), json.at("commit"), json.at("model"), json.at("files")};
  } catch (const Json::exception&) {
    return std::nullopt;
  }
}

Stored Shelf::describe(const Record& record) const {
  const fs::path files = folder_ / record.commit;
  Stored stored{record.name, record.commit, record.model.empty() ? files : files / record.model};
  for (std::error_code missing; const auto& [file, hash] : record.files) {
    if (const auto size = fs::file_size(files / file, missing); !missing) stored.bytes += size;
  }
  return stored;
}

std::unique_ptr<InputFile> Shelf::lock() const {
  std::error_code error;
  fs::create_directories(folder_, error);
  if (error)
    fail(ErrorCode::io_error, "cannot create {}: {}; XDG_CACHE_HOME moves it", folder_.native(),
         error.message());
  auto folder = std::make_unique<InputFile>(folder_);
  while (flock(folder->descriptor(), LOCK_EX) != 0 && errno == EINTR) {
  }
  return folder;
}

void Shelf::keep(const Record& record) const {
  const Json json{{"version", format_version},
                  {"name", record.name},
                  {"commit", record.commit},
                  {"model", record.model},
                  {"files", record.files}};
  replace_file(folder_ / record_file, json.dump(1) + "\n");
  for (const fs::path& entry : fs::directory_iterator(folder_)) {
    if (entry.filename() != record_file && entry.filename() != record.commit) fs::remove_all(entry);
  }
}

std::vector<Stored> list_stored() {
  std::vector<Stored> all;
  for (std::error_code missing;
       const fs::path& folder : fs::directory_iterator(store_folder(), missing)) {
    const Shelf shelf(folder);
    if (const auto record = shelf.record()) all.push_back(shelf.describe(*record));
  }
  std::ranges::sort(all, {}, &Stored::name);
  return all;
}

void remove_stored(const std::string& name) {
  const Shelf shelf(Name::of(name));
  if (!fs::exists(shelf.folder())) fail(ErrorCode::io_error, "{} is not stored", name);
  const auto lock = shelf.lock();
  fs::remove(shelf.folder() / record_file);
  fs::remove_all(shelf.folder());
}

}  // namespace infer::hub
