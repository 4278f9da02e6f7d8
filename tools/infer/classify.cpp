// infer MODEL IMAGE...
#include <fmt/core.h>

#include "csv.h"
#include "picture_run.h"
#include "terminal.h"

namespace infer::cli {
namespace {

constexpr std::string_view csv_header = "file,rank,index,label,score,device,error,message";

void print_as_csv(const Result& result) {
  const std::string file = csv_cell(result.file);
  if (result.error) {
    fmt::print("{},,,,,,{},{}\n", file, result.error->code(), csv_cell(result.error->what()));
  }
  for (int rank = 1; const Prediction& p : result.predictions) {
    fmt::print("{},{},{},{},{},{},,\n", file, rank++, p.index, csv_cell(p.label), p.score,
               result.placement.device);
  }
}

void print_as_text(const Result& result) {
  if (result.error) {
    print_error(result.error->what());
    return;
  }
  fmt::print("{}  {}\n", styled(printable(result.file), Style::bold),
             styled(fmt::format("({})", result.placement.device), Style::dim));
  for (const Prediction& p : result.predictions) {
    fmt::print("  {:5.1f}%  {}  {}\n", 100 * p.score, styled(bar(p.score, 20), Style::green),
               printable(p.label));
  }
}

}  // namespace

Status classify_command(const Arguments& arguments) {
  return PictureRun(arguments, arguments.classifier)
      .run(nullptr, {csv_header, print_as_csv, print_as_text});
}

}  // namespace infer::cli
