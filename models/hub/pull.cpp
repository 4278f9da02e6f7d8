// Decides which of a repository's files a model needs, and brings them into the store.

#include <set>

#include "base/digest.h"
#include "base/json.h"
#include "hub/architectures.h"
#include "hub/locate.h"
#include "hub/settings.h"
#include "hub/source.h"
#include "hub/store.h"
#include "infer/predictor.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t largest_description = 16U << 20U;

/// The names of an ONNX file's external data. In the protobuf, each name is the value of an entry
/// whose key is "location".
std::set<std::string> external_files(const fs::path& model) {
  constexpr std::string_view key = "\x0a\x08location\x12";
  constexpr std::size_t longest = 127;  // Protobuf writes lengths up to this in one byte.
  std::set<std::string> names;
  const InputFile file(model);
  std::string window;
  for (std::string more; !(more = file.read(std::size_t{1} << 20U)).empty();) {
    window.erase(0, window.size() - std::min(window.size(), key.size() + longest)).append(more);
    for (std::size_t at = 0;
         (at = window.find(key, at)) < window.size() - std::min(window.size(), key.size());) {
      at += key.size();
      const std::size_t length = static_cast<unsigned char>(window[at]);
      const std::string name =
          fs::path(window.substr(at + 1, length)).lexically_normal().generic_string();
      if (length <= longest && at + length < window.size() && is_inner_path(name))
        names.insert(name);
    }
  }
  return names;
}

enum class Fitness { damaged, whole, runs, takes_pictures };

/// How far infer gets with the model at `path`, and what stops it there.
std::pair<Fitness, std::optional<Error>> try_out(const fs::path& path, const Name& name,
                                                 const ModelLimits& limits) {
  Fitness fitness = Fitness::damaged;
  try {
    const Located located = locate_path(path, {name.repository, name.revision});
    try {
      const Model model = located.load({.device = "cpu", .threads = 1, .limits = limits});
      fitness = Fitness::runs;
      const Predictor predictor(model);
    } catch (const Error& error) {
      // `infer inspect` can still tell what such a model lacks.
      if (fitness == Fitness::damaged && error.code() == ErrorCode::unsupported_model)
        fitness = Fitness::whole;
      throw;
    }
    return {Fitness::takes_pictures, std::nullopt};
  } catch (const Error& error) {
    if (error.code() == ErrorCode::out_of_memory) throw;
    return {fitness, error};
  }
}

/// Gathers a model's files in the shelf's incoming folder, where nothing uses them yet.
class Puller {
 public:
  Puller(const Name& name, const Listener& listener, const ModelLimits& limits)
      : name_(name), listener_(listener), limits_(limits), room_(limits.file_bytes) {}

  Stored run() {
    const bool is_settled =
        earlier_ &&
        (is_offline() || (earlier_->commit == name_.revision && is_hex(name_.revision, 40)));
    const auto is_intact = [&](const auto& file) { return !intact_copy(file.first).empty(); };
    if (is_settled && std::ranges::all_of(earlier_->files, is_intact))
      return shelf_.describe(*earlier_);
    fs::create_directories(shelf_.incoming());
    source_.emplace(name_, earlier_.has_value(), shelf_.incoming(), listener_);
    record_.commit = source_->commit();
    try {
      gather();
      check();
    } catch (...) {
      shelf_.drop_incoming(record_);
      throw;
    }
    return shelf_.describe(shelf_.keep(record_, earlier_));
  }

 private:
  void gather() {
    record_.model = !name_.file.empty() ? name_.file : choose_onnx(source_->names());
    for (const char* usual : {"model.onnx", "onnx/model.onnx"}) {
      if (!source_->has_listing() && record_.model.empty() && try_fetch(usual, room_))
        record_.model = usual;
    }
    if (record_.model.empty()) {
      fetch_weights();
    } else {
      fetch_onnx();
    }
    source_->check_unchanged();
  }

  /// Throws if the download is damaged, or works less well than the stored model that it would
  /// replace.
  void check() const {
    const auto [fitness, error] = try_out(local(record_.model), name_, limits_);
    if (!error) return;
    const bool is_worse =
        earlier_ && fitness < try_out(shelf_.describe(*earlier_).path, name_, limits_).first;
    if (fitness == Fitness::damaged || is_worse) {
      fail(error->code(), "the download does not work, so {}: {}",
           earlier_ ? "the stored model stays" : "it is not stored", error->what());
    }
  }

  [[nodiscard]] fs::path local(std::string_view path) const {
    return shelf_.incoming() / "files" / path;
  }

  /// The earlier model's file, if that is undamaged. Otherwise an empty path.
  [[nodiscard]] fs::path intact_copy(const std::string& path) const {
    if (!earlier_ || !earlier_->files.contains(path)) return {};
    const fs::path file = shelf_.folder() / earlier_->commit / path;
    return fs::exists(file) && sha256_of(file) == earlier_->files.at(path) ? file : "";
  }

  /// Returns false if the repository has no such file.
  bool try_fetch(const std::string& path, std::uintmax_t most_bytes) {
    if (record_.files.contains(path)) return true;
    const fs::path file = local(path);
    fs::create_directories(file.parent_path());
    const bool is_same_commit =
        earlier_ && is_hex(record_.commit, 40) && earlier_->commit == record_.commit;
    std::optional<std::string> sha256;
    if (const fs::path copy = is_same_commit ? intact_copy(path) : ""; !copy.empty()) {
      fs::copy_file(copy, file, fs::copy_options::overwrite_existing);
      sha256 = earlier_->files.at(path);
    } else {
      sha256 = source_->fetch(path, file, most_bytes);
    }
    if (!sha256) return false;
    record_.files[path] = *sha256;
    const InputFile fetched(file);
    fetched.sync();
    if (const std::string_view mistake = failed_download(fetched.read(256));
        fetched.size() > 0 && !mistake.empty())
      fail(ErrorCode::io_error, "the download of its {} is {}", path, mistake);
    if (path.ends_with(".json")) about(path, [&] { return read_json(file); });
    return true;
  }

  void fetch(const std::string& path, std::uintmax_t most_bytes) {
    if (!try_fetch(path, most_bytes)) source_->fail_as_missing(path);
  }

  /// Fetches a file of weights. All of these together must fit the limit on a model's size.
  void fetch_within_room(const std::string& path) {
    fetch(path, room_);
    room_ -= std::min(room_, fs::file_size(local(path)));
  }

  void fetch_descriptions(const fs::path& folder) {
    for (const std::string_view name : describing_files)
      try_fetch((folder / name).generic_string(), largest_description);
  }

  void fetch_onnx() {
    const fs::path folder = fs::path(record_.model).parent_path();
    fetch_within_room(record_.model);
    for (const std::string& name : external_files(local(record_.model)))
      fetch_within_room((folder / name).generic_string());
    fetch_descriptions(folder);
    if (!folder.empty()) fetch_descriptions("");
  }

  /// Checks the architecture first, since the weights of an unknown architecture are of no use.
  void fetch_weights() {
    const std::string config_name(config_file);
    if (source_->has_listing() && std::ranges::count(source_->names(), config_name) == 0)
      fail(ErrorCode::unsupported_model, "it has neither an ONNX file nor {}", config_file);
    fetch(config_name, largest_description);
    const Json config = read_json(local(config_file));
    const Origin origin{name_.repository, name_.revision};
    check_architecture(config, origin);
    fetch_descriptions("");
    if (name_.pinned != nullptr) fetch(std::string(weights_file), room_);
    if (!try_fetch(std::string(weights_file), room_))
      advise_export(config, origin, fmt::format("it has no {}", weights_file));
    try {
      if (has_imagenet_classes(config)) fetch(std::string(imagenet_file), largest_description);
    } catch (const Error& error) {
      const bool had_labels = earlier_ && earlier_->files.contains(std::string(imagenet_file));
      if (had_labels || (name_.pinned != nullptr && !is_offline())) throw;
      if (listener_.notice)
        listener_.notice(fmt::format("cannot fetch its labels: {}", error.what()));
    }
  }

  const Name& name_;
  const Listener& listener_;
  const ModelLimits& limits_;
  std::uintmax_t room_;
  const Shelf shelf_{name_};
  const File lock_ = shelf_.lock();
  const std::optional<Record> earlier_ = shelf_.record();
  Record record_{name_.text, ""};
  std::optional<Source> source_;
};

}  // namespace

Stored pull(const std::string& name, const Listener& listener, const ModelLimits& limits) {
  const Name parsed = Name::of(name);
  try {
    return guarded([&] { return Puller(parsed, listener, limits).run(); });
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::io_error, "{}: {}: {}", name, error.path1().string(), error.code().message());
  } catch (const Unreachable& error) {
    throw Unreachable(fmt::format("{}: {}", name, error.what()));
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

}  // namespace infer::hub
