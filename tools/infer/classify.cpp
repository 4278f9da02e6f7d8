// infer MODEL IMAGE...
#include <fmt/core.h>

#include "base/text.h"
#include "csv.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {
namespace {

constexpr std::string_view csv_header = "file,rank,index,label,score,device,error,message";

std::string as_csv(std::string_view name, const Classification& result) {
  const std::string file = csv_cell(name_as_utf8(name));
  if (const auto& error = result.error) {
    return fmt::format("{},,,,,,{},{}\n", file, code_of(*error), csv_cell(error->what()));
  }
  std::string rows;
  for (int rank = 1; const Prediction& p : result.predictions) {
    rows += fmt::format("{},{},{},{},{},{},,\n", file, rank++, p.index, csv_cell(p.label), p.score,
                        result.placement.device);
  }
  return rows;
}

std::string as_text(std::string_view file, const Classification& result) {
  if (result.error) return "";
  std::string lines = fmt::format("{}  {}\n", styled(printable(file), Style::bold),
                                  styled(fmt::format("({})", result.placement.device), Style::dim));
  for (const Prediction& p : result.predictions) {
    lines += fmt::format("  {:5.1f}%  {}  {}\n", 100 * p.score,
                         styled(bar(p.score, 20), Style::green), printable(p.label));
  }
  return lines;
}

Classification classify(const PictureWalk::Entry& entry, Classifier& classifier,
                        PictureRun& pictures) {
  Classification result;
  try {
    with_picture(entry, classifier.setup().limits, [&](PictureReader& picture) {
      const Budget::Loan room = pictures.make_room(picture);
      const Tensor input = classifier.prepare_compact(picture);
      Ranking ranking = std::move(classifier.classify_batch({&input, 1})[0]);
      if (ranking.error) throw Error(*ranking.error);
      result = {std::move(ranking.predictions), classifier.placement()};
    });
  } catch (const Error& error) {
    result.error = error;
  }
  return result;
}

}  // namespace

Status classify_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::pictures);
  std::vector classifiers(pictures.workers(), Classifier(pictures.model(), arguments.classifier));
  return pictures.run(csv_header, [&](const PictureWalk::Entry& entry, int worker) {
    const Classification result = classify(entry, classifiers[worker], pictures);
    return Row{arguments.json ? result_json(entry.path, result).text() + "\n"
                              : (arguments.csv ? as_csv : as_text)(entry.path, result),
               result.error};
  });
}

}  // namespace infer::cli
