#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <ctime>

#include "base/file.h"
#include "base/text.h"
#include "evaluate/findings.h"
#include "frontend/json.h"
#include "report_page.h"

namespace infer::cli {
namespace {

constexpr std::size_t most_mistakes = 12;  // Of each kind.
constexpr int thumbnail_side = 256;

/// Each pixel is the mean of a square.
Image shrunk(const Image& image) {
  const std::size_t step =
      (std::max(image.width, image.height) + thumbnail_side - 1) / thumbnail_side;
  const std::size_t width = (image.width + step - 1) / step;
  const std::size_t height = (image.height + step - 1) / step;
  std::vector<std::pair<std::size_t, std::size_t>> sums(3 * width * height);
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    auto& [sum, count] =
        sums[3 * (i / 3 / image.width / step * width + i / 3 % image.width / step) + i % 3];
    sum += image.pixels[i];
    ++count;
  }
  Image small{static_cast<int>(width), static_cast<int>(height)};
  for (const auto& [sum, count] : sums)
    small.pixels.push_back(static_cast<std::uint8_t>(sum / count));
  return small;
}

Json thumbnail(const Evidence::Picture& picture, const PictureLimits& limits) {
  try {
    if (std::error_code error; !std::filesystem::is_regular_file(picture.file, error)) return {};
    PictureReader reader = PictureReader::open(picture.file, limits);
    if (reader.sha256() != picture.observation.identity.sha256) return {};
    std::string url = "data:image/jpeg,";
    for (const unsigned char byte : to_jpeg(shrunk(draw(reader, {}))))
      url += fmt::format("%{:02x}", byte);
    return url;
  } catch (const Error&) {
    return {};
  }
}

/// The scores of the good or the bad pictures, with thumbnails of those that score furthest on the
/// wrong side.
Json kind_json(const Trial& trial, bool is_bad, const PictureLimits& limits) {
  std::vector<Trial::Case> cases;
  std::ranges::copy_if(trial.cases(), std::back_inserter(cases),
                       [&](const Trial::Case& each) { return each.picture->is_bad == is_bad; });
  std::ranges::stable_sort(
      cases, {}, [&](const Trial::Case& each) { return is_bad ? each.score : -each.score; });
  Json scores = Json::array();
  Json block_scores = Json::array();
  Json sides = Json::array();
  Json worst = Json::array();
  for (std::size_t shown = 0; const auto& [picture, verdict, score, block_score] : cases) {
    scores.push(score);
    block_scores.push(block_score);
    sides.push(std::min(picture->observation.identity.width, picture->observation.identity.height));
    if (picture->observation.error || ++shown > most_mistakes) continue;
    worst.push({{"file", name_as_utf8(picture->file)},
                {"score", score},
                {"picture", thumbnail(*picture, limits)}});
  }
  return {{"scores", scores}, {"block_scores", block_scores}, {"sides", sides}, {"worst", worst}};
}

}  // namespace

bool is_report_page(const std::string& path) {
  const std::string_view page = embedded_report;
  const std::string_view head = page.substr(0, page.find("</title>"));
  return InputFile(path).read(head.size()) == head;
}

std::string report_page(const Evidence& evidence, const Policy& policy,
                        const PictureLimits& limits) {
  const Trial trial(evidence, policy);
  Json models = Json::array();
  for (std::size_t i = 0; i < evidence.models.size(); ++i)
    models.push({{"name", evidence.models[i].name}, {"digest", evidence.digests[i]}});
  Json sizes = Json::array();
  for (const SizeTally& size : trial.by_size()) sizes.push({{"from", size.from}, {"to", size.to}});
  Json movable = Json::array();
  for (const Rule& rule : trial.policy().rules) movable.push(trial.is_movable(rule));
  const Json data{{"models", models},
                  {"date", fmt::format("{:%Y-%m-%d}", fmt::gmtime(std::time(nullptr)))},
                  {"sizes", sizes},
                  {"policy", Json::of_text(to_json(trial.policy()))},
                  {"movable", movable},
                  {"good", kind_json(trial, false, limits)},
                  {"bad", kind_json(trial, true, limits)}};
  std::string inert;  // With "<" escaped, so that no file's name can close the script element.
  for (const char c : data.text()) inert += c == '<' ? "\\u003c" : std::string(1, c);
  constexpr std::string_view mark = "DATA_GOES_HERE";
  std::string page(embedded_report);
  return page.replace(page.find(mark), mark.size(), inert);
}

}  // namespace infer::cli
