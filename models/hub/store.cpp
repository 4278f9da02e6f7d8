#include "hub/store.h"

#include "base/digest.h"
#include "base/draft.h"
#include "base/json.h"
#include "base/os/environment.h"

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
  const Json json =
      Json::parse(about(path, [&] { return InputFile(path).read_all(1U << 24U); }), nullptr, false);
  if (json.contains("version") && json["version"] != format_version) {
    fail(ErrorCode::bad_config, "{}: its version is {}, but this infer reads {}", path.string(),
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
  Stored stored{record.name, record.commit, record.model.empty() ? files : files / record.model,
                files};
  for (std::error_code missing; const auto& [file, hash] : record.files) {
    if (const auto size = fs::file_size(files / file, missing); !missing) stored.bytes += size;
  }
  return stored;
}

// The previous holder of the lock may have removed the folder, so this loops to create it again.
File Shelf::lock() const {
  while (true) {
    std::error_code error;
    fs::create_directories(folder_, error);
    if (error)
      fail(ErrorCode::io_error, "cannot create {}: {}; XDG_CACHE_HOME moves it", folder_.string(),
           error.message());
    if (std::optional<File> lock = File::lock_folder(folder_)) return std::move(*lock);
  }
}

void Shelf::drop_incoming(const Record& record) const {
  std::error_code ignored;
  for (const auto& [file, hash] : record.files) fs::remove(incoming() / "files" / file, ignored);
  fs::remove(incoming() / "listing", ignored);
}

Record Shelf::keep(Record record, const std::optional<Record>& earlier) const {
  // A mirror names no commits, so changed files get a folder of their own, named by their hashes.
  // They must not overwrite the folder that is in use.
  if (earlier && !is_hex(record.commit, 40)) {
    constexpr std::size_t digits = 12;
    const std::string digest = sha256_of(as_bytes(Json(record.files).dump())).substr(0, digits);
    record.commit = record.files == earlier->files ? earlier->commit : record.commit + "-" + digest;
  }
  const fs::path files = folder_ / record.commit;
  if (!earlier || earlier->commit != record.commit) fs::remove_all(files);
  for (const auto& [file, hash] : record.files) {
    fs::create_directories((files / file).parent_path());
    fs::rename(incoming() / "files" / file, files / file);
  }
  const Json json{{"version", format_version},
                  {"name", record.name},
                  {"commit", record.commit},
                  {"model", record.model},
                  {"files", record.files}};
  replace_file(folder_ / record_file, {as_bytes(json.dump(1) + "\n")});
  for (const fs::path& entry : fs::directory_iterator(folder_)) {
    if (entry.filename() != record_file && entry.filename() != record.commit) fs::remove_all(entry);
  }
  return record;
}

std::vector<Stored> list_stored(const Listener& listener) {
  std::vector<Stored> all;
  for (std::error_code missing;
       const fs::path& folder : fs::directory_iterator(store_folder(), missing)) {
    const Shelf shelf(folder);
    try {
      if (const auto record = shelf.record()) all.push_back(shelf.describe(*record));
    } catch (const Error& error) {
      if (listener.notice) listener.notice(error.what());
    }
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
