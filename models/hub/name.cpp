#include "hub/name.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace infer::hub {
namespace {

bool is_word(std::string_view text) {
  return is_inner_path(text) && percent_encoded(text, "-_.") == text;
}

}  // namespace

std::optional<Name> Name::parse(std::string_view text) {
  const bool has_revision = text.find('@') != std::string_view::npos;
  std::string_view revision = text;
  std::string_view place = take_until(revision, '@');
  Name name{std::string(revision == "main" && place.starts_with("hf:") ? place : text)};
  if (has_revision) name.revision = revision;
  if (!place.starts_with("hf:")) {
    const auto entry = std::ranges::find(catalogue(), place, &CatalogueEntry::name);
    if (entry == catalogue().end() || !is_inner_path(name.revision)) return std::nullopt;
    name.repository = entry->repository;
    if (!has_revision) std::tie(name.revision, name.pinned) = std::pair(entry->commit, &*entry);
    return name;
  }
  place.remove_prefix(3);
  const std::string_view owner = take_until(place, '/');
  const std::string_view repository = take_until(place, '/');
  if (!is_word(owner) || !is_word(repository) || !is_inner_path(name.revision) ||
      (!place.empty() && !(is_inner_path(place) && place.ends_with(".onnx")))) {
    fail(ErrorCode::bad_argument, "{}: a name is hf:OWNER/REPOSITORY[/FILE.onnx][@REVISION]", text);
  }
  name.repository = fmt::format("{}/{}", owner, repository);
  name.file = place;
  return name;
}

Name Name::of(std::string_view text) {
  if (std::optional<Name> name = parse(text)) return *name;
  fail(ErrorCode::bad_argument,
       "no model is named '{}'; give hf:OWNER/REPOSITORY, or what the catalogue has: {}", text,
       catalogue_names());
}

std::string catalogue_names() {
  std::string names;
  for (const CatalogueEntry& entry : catalogue())
    names.append(names.empty() ? "" : ", ").append(entry.name);
  return names;
}

bool is_hex(std::string_view text, std::size_t length) {
  return text.size() == length &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_inner_path(std::string_view path) {
  if (path.empty() || path.ends_with('/') ||
      std::ranges::any_of(path, [](unsigned char c) { return c < ' '; }))
    return false;
  while (!path.empty()) {
    const std::string_view part = take_until(path, '/');
    if (part.empty() || part == "." || part == "..") return false;
    if (std::filesystem::path(part).has_parent_path())
      return false;  // Such as C:x or a\b on Windows.
  }
  return true;
}

std::string percent_encoded(std::string_view text, std::string_view kept) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') ||
                          (c >= 'A' && c <= 'Z') || kept.find(c) != std::string_view::npos;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return encoded;
}

std::string choose_onnx(std::span<const std::string> files) {
  for (const char* usual : {"model.onnx", "onnx/model.onnx"}) {
    if (std::ranges::count(files, usual) > 0) return usual;
  }
  std::vector<std::string> models;
  std::ranges::copy_if(files, std::back_inserter(models),
                       [](const std::string& file) { return file.ends_with(".onnx"); });
  if (models.size() < 2) return models.empty() ? "" : models[0];
  std::ranges::sort(models);
  fail(ErrorCode::bad_argument,
       "it holds several models, so add one of these files to its name: /{}",
       fmt::join(models, ", /"));
}

}  // namespace infer::hub
