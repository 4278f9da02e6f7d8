#include "server/protocols/uploads.h"

#include <absl/strings/escaping.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <span>

#include <functional>
#include "base/text.h"
#include "infer/picture.h"
#include "server/protocols/json_body.h"

namespace infer::server {
namespace {

constexpr std::size_t absent = std::string_view::npos;
constexpr std::size_t max_name = 1024;

bool is_picture(std::string_view bytes) { return !picture_format(bytes).empty(); }

void check_count(std::size_t count, std::size_t limit) {
  if (count > limit) {
    throw Refusal::too_large(fmt::format("the request is past the limit of {} pictures", limit));
  }
}

/// Refuses a body's field that is named like a setting. It would be ignored, and the client would
/// get the answer to a different question.
void refuse_setting(std::string_view name) {
  constexpr auto of_policy = std::to_array<std::string_view>(
      {"block", "frames", "on_error", "on-error", "policy", "review", "threshold", "unsafe"});
  if (name == "model" || name == "top") {
    throw Refusal::bad_request(fmt::format("'{0}' belongs in the URL, as ?{0}=...", name));
  }
  if (std::ranges::count(of_policy, name) > 0) {
    throw Refusal::bad_request(
        fmt::format("a request cannot set '{}': the server decides the policy", name));
  }
}

void check_keys(const nlohmann::json& object, std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : object.get_ref<const nlohmann::json::object_t&>()) {
    if (std::ranges::count(known, key) > 0) continue;
    refuse_setting(key);
    throw Refusal::bad_request(fmt::format("the JSON has an unknown key, '{:.100}'", key));
  }
}

/// The value of `; name=value` or `; name="value"` in a header's line.
std::optional<std::string> parameter(std::string_view header, std::string_view name) {
  for (std::size_t at = header.find(';'); at != absent; at = header.find(';', at)) {
    const std::size_t start = header.find_first_not_of("; \t", at);
    at = header.find_first_of("=;", start);
    if (at == absent || header[at] == ';') continue;
    const bool is_wanted = lower_case(header.substr(start, at - start)) == name;
    const bool is_quoted = header.substr(++at).starts_with('"');
    std::string value;
    for (at += is_quoted ? 1 : 0; at < header.size(); ++at) {
      if (header[at] == (is_quoted ? '"' : ';')) break;
      if (is_quoted && header.substr(at).starts_with("\\\"")) ++at;
      value += header[at];
    }
    if (is_wanted) return value;
  }
  return std::nullopt;
}

/// What to do with a form's text field that is named like a setting, such as "policy".
enum class SettingFields { refused, ignored };

Upload from_base64_text(std::string name, std::string text) {
  Upload upload{std::move(name)};
  try {
    upload.decoded = from_base64(std::move(text));
  } catch (const Refusal& refusal) {
    upload.fault = Error(ErrorCode::bad_argument, refusal.what());
  }
  return upload;
}

/// Adds the pictures that a site might render from a text field: its data: URLs, or the whole text
/// as base64 or SVG.
void add_from_text(const std::string& field, std::string_view content, std::vector<Upload>& uploads,
                   std::size_t limit) {
  const std::string text = percent_decoded(trimmed(content));
  const std::string lower = lower_case(text);
  const std::size_t before = uploads.size();
  constexpr std::string_view scheme = "data:";
  for (std::size_t at = 0; (at = lower.find(scheme, at)) != absent;) {
    at += scheme.size();
    constexpr std::size_t longest_type = 256;
    const std::size_t length = std::string_view(lower).substr(at, longest_type).find(',');
    if (length == absent) continue;
    const std::string_view type = trimmed(std::string_view(lower).substr(at, length));
    const bool is_announced = type.starts_with("image/") || type.starts_with("video/");
    if (!is_announced && !type.ends_with("base64") &&
        !is_picture(std::string_view(text).substr(at + length + 1)))
      continue;
    const std::size_t start = at + length + 1;
    at = std::min(text.find_first_of("\"')<>]:", start), text.size());
    Upload upload = from_base64_text(field, text.substr(start, at - start));
    if (is_announced || !type.ends_with("base64") || upload.fault || is_picture(upload.decoded))
      uploads.push_back(std::move(upload));
    check_count(uploads.size(), limit);
    at =
        std::max(start, at - std::min(at, scheme.size()));  // The next URL may have ended this one.
  }
  if (uploads.size() > before) return;
  constexpr std::size_t head_length = 64;
  std::string head = text.substr(0, 2 * head_length);
  std::erase_if(head, [](char c) { return c == '\n' || c == '\r'; });
  if (is_picture(from_base64_text(field, head.substr(0, head_length)).decoded)) {
    uploads.push_back(from_base64_text(field, text));
  } else if (lower.starts_with('<') && lower.substr(0, 1024).find("<svg") != absent) {
    uploads.push_back({.name = field, .in_body = content});
  }
}

/// `part` begins at the line break after its boundary.
void add_from_part(std::string_view part, SettingFields settings, std::vector<Upload>& uploads,
                   std::size_t limit) {
  const std::size_t end_of_head = part.find("\r\n\r\n");
  if (end_of_head == absent) throw Refusal::bad_request("a multipart item has no end of headers");
  const std::string_view head = part.substr(0, end_of_head);
  const std::string_view content = part.substr(end_of_head + 4);

  const std::string lower_head = lower_case(head);
  std::string_view disposition =
      head.substr(std::min(lower_head.find("\ncontent-disposition:"), head.size()));
  disposition = disposition.substr(0, disposition.find('\r'));
  std::optional<std::string> file = parameter(disposition, "filename");
  if (const auto encoded = parameter(disposition, "filename*")) {  // UTF-8'language'caf%C3%A9.jpg
    file = percent_decoded(encoded->substr(encoded->rfind('\'') + 1));
  }
  if (file && file->empty() && content.empty()) return;  // A file input, left unused.
  const std::string field = parameter(disposition, "name").value_or("-");
  const bool is_meant_as_picture = file || field == "-" || field == "file" || field == "files" ||
                                   field == "image" || field == "images" ||
                                   lower_head.find("\ncontent-type: image/") != absent ||
                                   lower_head.find("\ncontent-type: video/") != absent;
  const std::string name = file.value_or(field).substr(0, max_name);
  const std::size_t before = uploads.size();
  if (!file && !is_picture(content)) add_from_text(name, content, uploads, limit);
  if (uploads.size() > before) return;
  if (is_meant_as_picture || is_picture(content)) {
    uploads.push_back({.name = name, .in_body = content});
  } else if (settings == SettingFields::refused) {
    refuse_setting(lower_case(field));
  }
}

std::vector<Upload> from_multipart(std::string_view body, std::string_view content_type,
                                   std::size_t limit, SettingFields settings) {
  const auto boundary = parameter(content_type, "boundary");
  if (!boundary) throw Refusal::bad_request("the multipart Content-Type names no boundary");
  if (boundary->size() > 256)
    throw Refusal::bad_request("the multipart boundary is over 256 bytes long");
  const std::string delimiter = "\r\n--" + *boundary;
  const auto take_part = [&](const auto& end, std::size_t end_size) {
    // Unlike string_view::find, this search takes linear time whatever the body holds.
    const std::size_t length = std::search(body.begin(), body.end(), end) - body.begin();
    if (length == body.size())
      throw Refusal::bad_request("the multipart body lacks its last boundary");
    const std::string_view part = body.substr(0, length);
    body.remove_prefix(length + end_size);
    return part;
  };

  std::vector<Upload> uploads;
  // The first boundary needs no line break before it.
  take_part(std::boyer_moore_searcher(delimiter.begin() + 2, delimiter.end()),
            delimiter.size() - 2);
  const std::boyer_moore_searcher next_boundary(delimiter.begin(), delimiter.end());
  while (!body.starts_with("--")) {
    add_from_part(take_part(next_boundary, delimiter.size()), settings, uploads, limit);
    check_count(uploads.size(), limit);
  }
  return uploads;
}

Upload from_item(nlohmann::json& item) {
  Upload upload;
  if (item.is_object()) check_keys(item, {"file", "image"});
  if (item.contains("file") && item["file"].is_string()) {
    upload.name = item["file"].get_ref<const std::string&>().substr(0, max_name);
  }
  if (auto* text = (item.is_object() ? item["image"] : item).get_ptr<std::string*>())
    return from_base64_text(upload.name, std::move(*text));
  upload.fault =
      Error(ErrorCode::bad_argument, R"(an item must be base64, or {"file":NAME,"image":BASE64})");
  return upload;
}

std::vector<Upload> from_json(std::string_view body, std::size_t limit) {
  JsonBody parsed(body, 10'000 + 32 * limit);
  nlohmann::json& root = parsed.root;
  if (root.contains("image") == root.contains("images") ||
      (root.contains("images") && !root["images"].is_array())) {
    throw Refusal::bad_request(R"(the JSON must be {"image":BASE64} or {"images":[BASE64,...]})");
  }
  std::vector<Upload> uploads;
  if (root.contains("image")) {
    uploads.push_back(from_item(root));
  } else {
    check_keys(root, {"images"});
    check_count(root["images"].size(), limit);
    for (nlohmann::json& item : root["images"]) uploads.push_back(from_item(item));
  }
  return uploads;
}

bool is_json(std::string_view body) {
  body = without_bom(body);
  const std::size_t first = body.find_first_not_of(" \t\r\n");
  return first != absent && (body[first] == '{' || body[first] == '[');
}

std::vector<Upload> from_body(std::string_view body, std::string_view content_type,
                              std::size_t limit, SettingFields settings) {
  const bool is_multipart = lower_case(content_type).starts_with("multipart/");
  if (is_picture(body) || (!is_multipart && !is_json(body))) return {{.in_body = body}};
  std::vector<Upload> uploads =
      is_multipart ? from_multipart(body, content_type, limit, settings) : from_json(body, limit);
  if (uploads.empty()) throw Refusal::bad_request("the request holds no picture");
  return uploads;
}

}  // namespace

std::string from_base64(std::string text) {
  if (text.starts_with("data:")) text.erase(0, text.find(',') + 1);
  if (text.find("://") != absent) {
    throw Refusal::bad_request("the server fetches no URL: send the picture itself, as base64");
  }
  std::erase_if(text, [](char c) { return c == '\n' || c == '\r' || c == ' '; });
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  text.erase(text.find_last_not_of('=') + 1);
  std::string bytes;
  if (!absl::Base64Unescape(text, &bytes)) {
    throw Refusal::bad_request("the picture is not valid base64");
  }
  return bytes;
}

std::vector<Upload> find_uploads(std::string_view body, std::string_view content_type,
                                 std::size_t limit) {
  return from_body(body, content_type, limit, SettingFields::refused);
}

std::vector<Upload> find_uploads_in_any_form(std::string_view body, std::string_view content_type,
                                             std::size_t limit) {
  return from_body(body, content_type, limit, SettingFields::ignored);
}

}  // namespace infer::server
