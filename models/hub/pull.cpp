// Which of a repository's files a model needs, and their way into the store.
#include <unistd.h>

#include <set>

#include "base/digest.h"
#include "base/json.h"
#include "hub/architectures.h"
#include "hub/client.h"
#include "hub/store.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

struct Remote {
  std::string path;  ///< At the hub.
  std::string sha256{};
};

Remote imagenet_labels() {
  return {"microsoft/resnet-50/resolve/34c2154c194f829b11125337b98c8f5f9965ff19/config.json",
          "a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e"};
}

std::string git_hash(const fs::path& file) {
  Sha1 hash;
  hash.add(as_bytes(fmt::format("blob {}{}", fs::file_size(file), '\0')));
  hash.add_file(file);
  return hash.text();
}

/// In protobuf, each is the value of an entry whose key is "location".
std::set<std::string> external_files(const fs::path& model) {
  constexpr std::string_view key = "\x0a\x08location\x12";
  constexpr std::size_t longest = 127;  // That has a length of one byte.
  std::set<std::string> names;
  const InputFile file(model);
  std::string window;
  for (std::string more; !(more = file.read(std::size_t{1} << 20U)).empty();) {
    window.erase(0, window.size() - std::min(window.size(), key.size() + longest)).append(more);
    for (std::size_t at = 0;
         (at = window.find(key, at)) < window.size() - std::min(window.size(), key.size());) {
      at += key.size();
      const std::size_t length = static_cast<unsigned char>(window[at]);
      const std::string name = fs::path(window.substr(at + 1, length)).lexically_normal();
      if (length <= longest && at + length < window.size() && is_inner_path(name))
        names.insert(name);
    }
  }
  return names;
}

class Puller {
 public:
  Puller(const Name& name, const Listener& listener) : name_(name), listener_(listener) {}

  Stored run() {
    const bool is_settled =
        earlier_ &&
        (is_offline() || (earlier_->commit == name_.revision && is_hex(name_.revision, 40)));
    const auto is_intact = [&](const auto& file) {
      return has_intact(earlier_->commit, file.first);
    };
    if (is_settled && std::ranges::all_of(earlier_->files, is_intact))
      return shelf_.describe(*earlier_);
    list();
    record_.model = !name_.file.empty() ? name_.file : choose_onnx(names());
    for (const char* usual : {"model.onnx", "onnx/model.onnx"}) {
      if (!listing_ && record_.model.empty() && try_fetch(usual)) record_.model = usual;
    }
    if (record_.model.empty()) {
      fetch_weights();
    } else {
      fetch_onnx();
    }
    shelf_.keep(record_);
    return shelf_.describe(record_);
  }

 private:
  using Listing =
      std::map<std::string, std::string>;  ///< With each file's SHA-256, if it is known.

  void list() {
    if (name_.pinned != nullptr) {
      listing_ = Listing{{std::string(config_file), ""},
                         {std::string(weights_file), std::string(name_.pinned->sha256)}};
      return;
    }
    const fs::path file = shelf_.folder() / "listing";
    fs::remove(file);
    if (!download(
            fmt::format("api/models/{}/revision/{}?blobs=true", name_.repository, record_.commit),
            file, listener_))
      return;
    about("the hub's listing", [&] {
      const Json json = read_json(file);
      record_.commit = field<std::string>(json, "sha").value_or("");
      if (!is_hex(record_.commit, 40)) fail(ErrorCode::io_error, "it names no commit");
      Listing& listing = listing_.emplace();
      for (const Json& sibling :
           field<std::vector<Json>>(json, "siblings").value_or(std::vector<Json>{})) {
        const std::string path = field<std::string>(sibling, "rfilename").value_or("");
        const Json* large = member(sibling, "lfs");
        if (is_inner_path(path))
          listing[path] = large != nullptr ? field<std::string>(*large, "sha256").value_or("") : "";
      }
    });
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& [path, hash] : listing_.value_or(Listing{})) all.push_back(path);
    return all;
  }

  [[nodiscard]] fs::path local(std::string_view path) const {
    return shelf_.folder() / record_.commit / path;
  }

  [[nodiscard]] bool has_intact(const std::string& commit, const std::string& path) const {
    const fs::path file = shelf_.folder() / commit / path;
    return earlier_ && earlier_->commit == commit && earlier_->files.contains(path) &&
           fs::exists(file) && sha256_of(file) == earlier_->files.at(path);
  }

  /// False if the repository lacks it.
  bool try_fetch(const std::string& path) {
    if (listing_ && !listing_->contains(path)) return false;
    return try_fetch(path, {fmt::format("{}/resolve/{}/{}", name_.repository, record_.commit,
                                        percent_encoded(path, "-_./")),
                            listing_ ? listing_->at(path) : ""});
  }

  void fetch(const std::string& path) {
    if (!try_fetch(path)) fail(ErrorCode::io_error, "the hub answers 404 for its {}", path);
  }

  bool try_fetch(const std::string& path, const Remote& remote) {
    const fs::path file = local(path);
    if (is_hex(record_.commit, 40) && has_intact(record_.commit, path))
      record_.files[path] = earlier_->files.at(path);
    if (record_.files.contains(path)) return true;
    if (listener_.notice && !is_offline() && !std::exchange(has_spoken_, true))
      listener_.notice("downloading " + name_.text);
    const fs::path partial = file.native() + ".partial";
    fs::create_directories(file.parent_path());
    std::string sha256;
    // What an earlier process left may be at fault, so that earns a second try.
    for (bool may_repeat = fs::exists(partial);; may_repeat = false) {
      const std::optional<std::string> named = download(remote.path, partial, listener_);
      if (!named) return false;
      const std::string& expected = remote.sha256.empty() ? *named : remote.sha256;
      sha256 = sha256_of(partial);
      const std::string actual = expected.size() == 40 ? git_hash(partial) : sha256;
      if (expected.empty() || actual == expected) break;
      fs::remove(partial);
      if (!may_repeat)
        fail(ErrorCode::io_error, "wrong checksum for {}: its hash is {}, not {}", remote.path,
             actual, expected);
    }
    fsync(InputFile(partial).descriptor());
    fs::rename(partial, file);
    record_.files[path] = sha256;
    return true;
  }

  void fetch_descriptions(const fs::path& folder) {
    for (const std::string_view name : describing_files) try_fetch(folder / name);
  }

  void fetch_onnx() {
    const fs::path folder = fs::path(record_.model).parent_path();
    fetch(record_.model);
    for (const std::string& name : external_files(local(record_.model))) fetch(folder / name);
    fetch_descriptions(folder);
    if (!folder.empty()) fetch_descriptions("");
  }

  /// The architecture comes first, since weights are of no use for an unknown one.
  void fetch_weights() {
    if (listing_ && name_.pinned == nullptr && !listing_->contains(std::string(config_file))) {
      fail(ErrorCode::unsupported_model, "it has neither an ONNX file nor {}", config_file);
    }
    fetch(std::string(config_file));
    const Json config = about(config_file, [&] { return read_json(local(config_file)); });
    const Origin origin{name_.repository, name_.revision};
    check_architecture(config, origin);
    fetch_descriptions("");
    if (name_.pinned != nullptr) fetch(std::string(weights_file));
    if (!try_fetch(std::string(weights_file)))
      advise_export(config, origin, fmt::format("it has no {}", weights_file));
    try {
      if (has_imagenet_classes(config) &&
          !try_fetch(std::string(imagenet_file), imagenet_labels())) {
        fail(ErrorCode::io_error, "the hub answers 404 for {}", imagenet_labels().path);
      }
    } catch (const Error& error) {
      if (name_.pinned != nullptr) throw;
      if (listener_.notice) listener_.notice(fmt::format("it gets no labels: {}", error.what()));
    }
  }

  const Name& name_;
  const Listener& listener_;
  const Shelf shelf_{name_};
  const std::unique_ptr<InputFile> lock_ = shelf_.lock();
  const std::optional<Record> earlier_ = shelf_.record();
  Record record_{name_.text, percent_encoded(name_.revision, "-_.")};
  std::optional<Listing> listing_;  // A mirror of plain files has none, and is asked for the usual.
  bool has_spoken_ = false;
};

}  // namespace

Stored pull(const std::string& name, const Listener& listener) {
  const Name parsed = Name::of(name);
  return about(name, [&] {
    try {
      return Puller(parsed, listener).run();
    } catch (const fs::filesystem_error& error) {
      fail(ErrorCode::io_error, "{}: {}", error.path1().native(), error.code().message());
    }
  });
}

}  // namespace infer::hub
