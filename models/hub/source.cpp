#include "hub/source.h"

#include "base/digest.h"
#include "base/json.h"
#include "hub/architectures.h"
#include "hub/settings.h"

namespace infer::hub {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view offline_advice = "it is not stored, and HF_HUB_OFFLINE is set";

std::string git_hash(const fs::path& file) {
  Digest hash = Digest::sha1();
  hash.add(as_bytes(fmt::format("blob {}{}", fs::file_size(file), '\0')));
  hash.add_file(file);
  return hash.text();
}

}  // namespace

Source::Source(const Name& name, bool is_update, const fs::path& scratch, const Listener& listener)
    : name_(name),
      listener_(listener),
      commit_(percent_encoded(name.revision, "-_.")),
      is_cut_off_(is_offline()) {
  if (name.pinned != nullptr) {
    listing_ = {{std::string(config_file), {}},
                {std::string(weights_file), {std::string(name.pinned->sha256)}}};
  } else if (is_cut_off_) {
    if (!list_shared_cache()) fail(ErrorCode::io_error, "{}", offline_advice);
  } else {
    try {
      list_hub(scratch / "listing");
    } catch (const Unreachable& error) {
      if (is_update || !list_shared_cache()) throw;
      is_cut_off_ = true;
      if (listener.notice)
        listener.notice(fmt::format("{}; taking it from Hugging Face's cache", error.what()));
    }
  }
}

void Source::list_hub(const fs::path& file) {
  constexpr std::uintmax_t largest_listing = 16U << 20U;
  fs::remove(file);
  const std::string path =
      fmt::format("api/models/{}/revision/{}?blobs=true", name_.repository, commit_);
  if (!download({path, largest_listing}, file, listener_)) return;
  about("the hub's listing", [&] {
    const Json json = read_json(file);
    commit_ = field<std::string>(json, "sha").value_or("");
    if (!is_hex(commit_, 40)) fail(ErrorCode::io_error, "it names no commit");
    listing_.emplace();
    for (const Json& sibling :
         field<std::vector<Json>>(json, "siblings").value_or(std::vector<Json>{})) {
      const std::string name = field<std::string>(sibling, "rfilename").value_or("");
      const Json large = field<Json>(sibling, "lfs").value_or(Json::object());
      const std::optional<std::uintmax_t> size =
          field<std::uintmax_t>(large.contains("size") ? large : sibling, "size");
      if (is_inner_path(name))
        (*listing_)[name] = {field<std::string>(large, "sha256").value_or(""),
                             size.value_or(UINTMAX_MAX)};
    }
  });
}

bool Source::list_shared_cache() {
  const fs::path snapshot = shared_snapshot(name_.repository, name_.revision);
  if (snapshot.empty()) return false;
  commit_ = snapshot.filename().string();
  listing_.emplace();
  for (const fs::path& file : fs::recursive_directory_iterator(snapshot)) {
    if (fs::is_regular_file(file))
      (*listing_)[file.lexically_relative(snapshot).generic_string()] = {};
  }
  return true;
}

std::vector<std::string> Source::names() const {
  std::vector<std::string> all;
  if (!listing_) return all;
  for (const auto& [path, entry] : *listing_) all.push_back(path);
  return all;
}

std::optional<Source::Place> Source::place_of(const std::string& path) const {
  if (path == imagenet_file) {
    return Place{"microsoft/resnet-50",
                 "34c2154c194f829b11125337b98c8f5f9965ff19",
                 std::string(config_file),
                 {"a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e"}};
  }
  if (listing_ && !listing_->contains(path)) return std::nullopt;
  return Place{name_.repository, commit_, path, listing_ ? listing_->at(path) : Entry{}};
}

std::optional<std::string> Source::fetch(const std::string& path, const fs::path& file,
                                         std::uintmax_t most_bytes) {
  const std::optional<Place> place = place_of(path);
  if (!place) return std::nullopt;
  const Entry& entry = place->entry;
  if (entry.bytes != UINTMAX_MAX && entry.bytes > most_bytes)
    fail(ErrorCode::limit_exceeded, "its {} is past the limit of {} bytes", path, most_bytes);
  const fs::path snapshot =
      is_hex(place->commit, 40) ? shared_snapshot(place->repository, place->commit) : "";
  if (std::error_code missing;
      !snapshot.empty() && fs::is_regular_file(snapshot / place->path, missing)) {
    fs::remove(file);
    fs::copy_file(snapshot / place->path, file);
    std::string sha256 = sha256_of(file);
    if (entry.sha256.empty() || sha256 == entry.sha256) return sha256;
    fs::remove(file);
  }
  if (is_cut_off_) return std::nullopt;
  if (listener_.notice && !std::exchange(has_spoken_, true))
    listener_.notice("downloading " + name_.text);
  return download_checked({fmt::format("{}/resolve/{}/{}", place->repository, place->commit,
                                       percent_encoded(place->path, "-_./")),
                           std::min(entry.bytes, most_bytes), entry.sha256},
                          file);
}

std::optional<std::string> Source::download_checked(const Remote& remote, const fs::path& file) {
  const fs::path partial = file.string() + ".partial";
  // A wrong checksum may come from a partial file that an earlier process left, so in that case the
  // download is tried a second time.
  for (bool may_repeat = fs::exists(partial);; may_repeat = false) {
    const std::optional<Identity> identity = download(remote, partial, listener_);
    if (!identity) return std::nullopt;
    const std::string& expected = remote.sha256.empty() ? identity->hash : remote.sha256;
    std::string sha256 = sha256_of(partial);
    const std::string actual = expected.size() == 40 ? git_hash(partial) : sha256;
    if (expected.empty() || actual == expected) {
      fs::rename(partial, file);
      if (!listing_ && !identity->version.empty())
        versions_.emplace_back(remote, identity->version);
      return sha256;
    }
    fs::remove(partial);
    if (!may_repeat)
      fail(ErrorCode::io_error, "wrong checksum for {}: its hash is {}, not {}", remote.path,
           actual, expected);
  }
}

void Source::fail_as_missing(const std::string& path) const {
  if (is_offline()) fail(ErrorCode::io_error, "{}: its {} is missing", offline_advice, path);
  fail(ErrorCode::io_error, "{} its {}",
       is_cut_off_ ? "Hugging Face's cache lacks" : "the hub answers 404 for", path);
}

void Source::check_unchanged() const {
  for (std::size_t i = 0; i + 1 < versions_.size(); ++i) {
    const auto& [remote, version] = versions_[i];
    if (const std::string now = version_of(remote, listener_); !now.empty() && now != version)
      throw Unreachable(fmt::format("{} has changed during the download; try again", remote.path));
  }
}

}  // namespace infer::hub
