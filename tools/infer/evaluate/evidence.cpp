// The file is JSON lines: the first describes the models and the policy, and each later line one
// picture.
#include "evaluate/evidence.h"

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "frontend/result.h"

namespace infer::cli {
namespace {

using Tree = infer::Json;

constexpr std::string_view format_key = "infer_results";
constexpr int format_version = 1;

/// Undoes name_as_utf8().
std::string name_from_utf8(std::string_view text) {
  std::string name;
  for (std::size_t at = 0;
       (at = text.find("\\x")) != std::string_view::npos && at + 4 <= text.size();
       text.remove_prefix(at + 4)) {
    name.append(text.substr(0, at)) +=
        static_cast<char>(std::stoi(std::string(text.substr(at + 2, 2)), nullptr, 16));
  }
  return name.append(text);
}

Error read_error(const Tree& error) {
  int code = 0;
  while (code < static_cast<int>(ErrorCode::internal_error) &&
         error.at("code") != to_string(static_cast<ErrorCode>(code)))
    ++code;
  return {static_cast<ErrorCode>(code), error.at("message")};
}

void read_head(const Tree& head, Evidence& evidence) {
  if (head.at(format_key) != format_version) {
    fail(ErrorCode::bad_config, "its version is {}, but this infer reads {}",
         head.at(format_key).dump(), format_version);
  }
  for (const Tree& model : head.at("models")) {
    evidence.models.push_back(
        {model.at("name"), model.at("labels"), model.at("boxes"), model.at("multi_label")});
    evidence.digests.push_back(model.value("digest", ""));
  }
  evidence.policy = parse_policy(head.at("policy").dump());
}

Evidence::Picture read_picture(const Tree& row) {
  Evidence::Picture picture{name_from_utf8(row.at("file").get<std::string>()), row.at("bad")};
  auto& [identity, views, error] = picture.observation;
  identity = {row.value("sha256", ""), row.value("format", ""), row.value("width", 0),
              row.value("height", 0)};
  for (const Tree& view : row.at("views"))
    views.push_back({view.at("model"), view.at("turned"), view.at("scores")});
  if (row.contains("error")) error = read_error(row["error"]);
  return picture;
}

}  // namespace

bool holds_evidence(const std::string& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) &&
         about(path, [&] {
           return InputFile(path).read(32);
         }).find(fmt::format("\"{}\"", format_key)) != std::string::npos;
}

Evidence read_evidence(const std::string& path) {
  const std::string text =
      about(path, [&] { return InputFile(path).read_all(std::size_t{1} << 33U); });
  Evidence evidence;
  std::size_t expected = 0;
  std::string_view rest = text;
  for (int number = 1; !trimmed(rest).empty(); ++number) {
    const std::string_view line = trimmed(take_until(rest, '\n'));
    about(fmt::format("{}: line {}", path, number), [&] {
      try {
        if (line.empty()) return;
        const Tree row = parse_json(line);
        if (!evidence.models.empty()) return evidence.pictures.push_back(read_picture(row));
        read_head(row, evidence);
        expected = row.at("pictures");
      } catch (const Tree::exception& error) {
        fail(ErrorCode::bad_config, "{}", error.what());
      } catch (const std::invalid_argument&) {
        fail(ErrorCode::bad_config, "the file's name is damaged");
      }
    });
  }
  if (evidence.pictures.size() != expected)
    fail(ErrorCode::bad_config, "{}: it has {} of its {} pictures", path, evidence.pictures.size(),
         expected);
  return evidence;
}

std::string to_text(const Evidence& evidence) {
  Json models = Json::array();
  for (std::size_t i = 0; const Juror& model : evidence.models) {
    models.push({{"name", model.name},
                 {"digest", evidence.digests[i++]},
                 {"labels", model.labels},
                 {"boxes", model.has_boxes},
                 {"multi_label", model.is_multi_label}});
  }
  std::string text = Json{{format_key, format_version},
                          {"pictures", evidence.pictures.size()},
                          {"policy", Json::of_text(to_json(evidence.policy))},
                          {"models", models}}
                         .text() +
                     "\n";
  for (const auto& [file, is_bad, observation] : evidence.pictures) {
    Json row{{"file", name_as_utf8(file)}, {"bad", is_bad}};
    add_identity(row, observation.identity);
    if (observation.error) row.add({{"error", error_json(*observation.error)}});
    Json views = Json::array();
    for (const auto& [model, is_turned, scores] : observation.views)
      views.push({{"model", model}, {"turned", is_turned}, {"scores", scores}});
    row.add({{"views", views}});
    text += row.text() + "\n";
  }
  return text;
}

}  // namespace infer::cli
