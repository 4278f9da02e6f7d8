// infer MODEL IMAGE...
#include <fmt/format.h>

#include "base/error.h"
#include "base/text.h"
#include "csv.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "output_folder.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

struct Result : PlacedAnswer {
  std::string output{};  ///< The file that was written.
};

/// The columns after "message", which depend on the model and the flags.
struct Columns {
  bool box;
  bool output;
  bool embedding;

  [[nodiscard]] std::string header() const {
    return fmt::format("file,rank,index,label,score,device,error,message{}{}{}",
                       box ? ",left,top,width,height" : "", output ? ",output" : "",
                       embedding ? ",embedding" : "");
  }
};

/// A row for each class or box, or else one for the picture.
std::string as_csv(std::string_view name, const Result& result, Columns columns) {
  std::string rows;
  const auto add = [&](std::string_view finding, std::string_view box) {
    const auto& error = result.error;
    rows += fmt::format("{},{},{},{},{}{}", csv_cell(name_as_utf8(name)), finding,
                        error ? "" : result.placement.device, error ? code_of(*error) : "",
                        error ? csv_cell(error->what()) : "", columns.box ? box : "");
    if (columns.output) rows += "," + csv_cell(name_as_utf8(result.output));
    if (columns.embedding) rows += "," + (error ? "" : csv_cell(Json(result.embedding).text()));
    rows += '\n';
  };
  int rank = 0;
  const auto cells = [&](const auto& found) {
    return fmt::format("{},{},{},{}", ++rank, found.index, csv_cell(found.label), found.score);
  };
  for (const Prediction& p : result.predictions) add(cells(p), "");
  for (const Detection& d : result.detections)
    add(cells(d), fmt::format(",{}", fmt::join(d.box, ",")));
  if (rank == 0) add(",,,", ",,,,");
  return rows;
}

std::string as_text(std::string_view file, const Result& result, ModelTask task) {
  if (result.error) return "";
  std::string lines = fmt::format("{}  {}\n", styled(printable(file), Style::bold),
                                  styled(fmt::format("({})", result.placement.device), Style::dim));
  const auto finding = [](const auto& found) {
    return fmt::format("  {:5.1f}%  {}  {}", 100 * found.score,
                       styled(bar(found.score, 20), Style::green), printable(found.label));
  };
  for (const Prediction& p : result.predictions) lines += finding(p) + "\n";
  for (const Detection& d : result.detections) {
    const auto [left, top, width, height] = d.box;
    lines +=
        fmt::format("{}  {}\n", finding(d),
                    styled(fmt::format("({}x{} at {},{})", width, height, left, top), Style::dim));
  }
  if (task <= ModelTask::boxes && result.predictions.empty() && result.detections.empty())
    lines += "  nothing found\n";
  if (!result.embedding.empty())
    lines += fmt::format("  embedding {}\n", Json(result.embedding).text());
  if (!result.output.empty()) lines += fmt::format("  written to {}\n", printable(result.output));
  return lines;
}

std::string as_json(std::string_view file, const Result& result, ModelTask task) {
  Json json = result_json(file, result, task);
  if (!result.output.empty())
    json.add({{task == ModelTask::boxes ? "drawn" : "output", name_as_utf8(result.output)}});
  return json.text() + "\n";
}

std::optional<OutputFolder> folder_for(const Predictor::Setup& setup, const Arguments& arguments,
                                       PictureRun& pictures) {
  const bool makes_images = setup.task == ModelTask::mask || setup.task == ModelTask::picture;
  const std::string gives = fmt::format("{}: its output '{}' is {}", arguments.model,
                                        setup.output_name, setup.output_summary);
  if (makes_images == arguments.output_dir.empty()) {
    fail(ErrorCode::bad_argument, "{}: {}", gives,
         makes_images ? "give --output-dir DIR to have it written"
                      : "--output-dir is for masks and pictures, and `infer run` writes tensors");
  }
  if (!arguments.draw_dir.empty() && setup.task != ModelTask::boxes)
    fail(ErrorCode::bad_argument, "{}: --draw is for boxes", gives);
  if (!makes_images && arguments.draw_dir.empty()) return std::nullopt;
  using enum OutputFolder::Contents;
  if (makes_images)
    return OutputFolder("--output-dir", arguments.output_dir, results, pictures.outputs(),
                        pictures.walk());
  return OutputFolder("--draw", arguments.draw_dir, copies, pictures.outputs(), pictures.walk());
}

Result predict(const PictureWalk::Entry& entry, Predictor& predictor, PictureRun& pictures,
               const std::optional<OutputFolder>& folder) {
  Result result;
  try {
    with_picture(entry, predictor.setup().limits, [&](PictureReader& picture) {
      const Budget::Loan room = pictures.make_room(picture);
      result = {{predictor.predict(picture), predictor.placement()}};
      if (!folder) return;
      result.output = result.image ? folder->write(entry, *result.image)
                                   : folder->write(entry, draw(picture, result.detections));
    });
  } catch (const Error& error) {
    result = {};
    result.error = error;
  }
  return result;
}

}  // namespace

Status predict_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::pictures);
  std::vector predictors(pictures.workers(), Predictor(pictures.model(), arguments.classifier));
  const ModelTask task = predictors[0].setup().task;
  const std::optional<OutputFolder> folder = folder_for(predictors[0].setup(), arguments, pictures);
  const Columns columns{task == ModelTask::boxes, folder.has_value(),
                        task == ModelTask::embedding || !arguments.options.embedding.empty()};
  const auto examine = [&](const PictureWalk::Entry& entry, int worker) {
    const Result result = predict(entry, predictors[worker], pictures, folder);
    return Row{arguments.json  ? as_json(entry.path, result, task)
               : arguments.csv ? as_csv(entry.path, result, columns)
                               : as_text(entry.path, result, task),
               result.error};
  };
  PictureRun::Filter may_clash;
  if (folder) may_clash = std::bind_front(&OutputFolder::is_taken, &*folder);
  return pictures.finish(pictures.run(columns.header(), examine, may_clash));
}

}  // namespace infer::cli
