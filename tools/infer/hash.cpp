// infer hash IMAGE...
#include <fmt/core.h>

#include "base/text.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

/// A list of hashes refuses a comment that looks as if another entry had run into it. So a name
/// that holds anything like a hash is quoted, with its blanks, commas and quotes escaped.
std::string as_comment(const std::string& path) {
  std::string name = printable(path);
  if (!holds_hex_run(name, 64)) return name;
  std::string quoted = "\"";
  for (const char c : name) {
    const bool may_end_entry = std::string_view(" ,;\"").find(c) != std::string_view::npos;
    quoted += may_end_entry ? fmt::format("\\x{:02x}", c) : std::string(1, c);
  }
  return quoted + '"';
}

std::string as_lines(const std::string& path, const std::string& sha256,
                     std::span<const Scene> scenes) {
  if (sha256.empty()) return "";
  const std::string name = as_comment(path);
  std::string lines = scenes.empty() ? fmt::format("{}  # {}\n", sha256, name) : "";
  for (const auto& [pdq, frame, seconds] : scenes) {
    lines +=
        fmt::format("{} {} {:3}  # {}{}\n", sha256, pdq.hash, pdq.quality, name,
                    scenes.size() > 1 ? fmt::format(", frame {} at {:.2f} s", frame, seconds) : "");
  }
  return lines;
}

std::string as_json(const std::string& path, const std::string& sha256,
                    std::span<const Scene> scenes, const std::optional<Error>& error) {
  Json json{{"file", name_as_utf8(path)}};
  add_identity(json, {sha256});
  if (error) json.add({{"error", error_json(*error)}});
  if (!scenes.empty()) json.add({{"pdq", scenes[0].pdq.hash}, {"quality", scenes[0].pdq.quality}});
  if (scenes.size() > 1) {
    Json list = Json::array();
    for (const auto& [pdq, frame, seconds] : scenes)
      list.push(
          {{"frame", frame}, {"seconds", seconds}, {"pdq", pdq.hash}, {"quality", pdq.quality}});
    json.add({{"scenes", list}});
  }
  return json.text() + "\n";
}

}  // namespace

Status hash_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::audit);
  return pictures.run("", [&](const PictureWalk::Entry& entry, int /*worker*/) {
    Row row;
    std::string sha256;
    std::vector<Scene> found;
    try {
      const auto hash = [&](PictureReader& picture) {
        const Budget::Loan room = pictures.make_room(picture);
        sha256 = picture.sha256();
        // A file that is damaged further on still gets the hash of its first frame.
        if (picture.frames() > 1) found = {{pdq(picture)}};
        found = scenes(picture);
      };
      with_picture(entry, arguments.classifier.limits, hash, &sha256);
    } catch (const Error& error) {
      row.error = error;
    }
    row.text = arguments.json ? as_json(entry.path, sha256, found, row.error)
                              : as_lines(entry.path, sha256, found);
    return row;
  });
}

}  // namespace infer::cli
