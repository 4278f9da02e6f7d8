// infer MODEL IMAGE...
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "arguments.h"
#include "csv.h"
#include "ordered_map.h"
#include "picture_walk.h"
#include "progress.h"
#include "report.h"
#include "terminal.h"

namespace infer::cli {
namespace {

struct Result {
  std::string file;
  Placement placement{};
  std::vector<Prediction> predictions{};
  std::optional<Error> error{};
};

std::size_t count_pictures(const std::vector<std::string>& inputs, std::size_t limit) {
  PictureWalk walk(inputs);
  std::size_t count = 0;
  while (count < limit && walk.next()) ++count;
  return count;
}

std::vector<Prediction> classify_standard_input(Classifier& classifier) {
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
    bytes.append(chunk.data(), count);
    const bool will_be_refused = picture_format(std::as_bytes(std::span(bytes))).empty() ||
                                 bytes.size() > classifier.setup().limits.file_bytes;
    if (will_be_refused) break;
  }
  try {
    return classifier.classify(bytes);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("standard input: {}", error.what()));
  }
}

Result classify(const PictureWalk::Entry& entry, Classifier& classifier) {
  Result result{entry.path};
  try {
    if (!entry.fault.empty()) throw Error(ErrorCode::io_error, entry.path + ": " + entry.fault);
    result.predictions = entry.path == "-" ? classify_standard_input(classifier)
                                           : classifier.classify_file(entry.path);
    result.placement = classifier.placement();
  } catch (const Error& error) {
    result.error = error;
  }
  return result;
}

void print_as_json(const Result& result) {
  Json json{{"file", result.file}};
  if (result.error) {
    json["error"] = {{"code", to_string(result.error->code())}, {"message", result.error->what()}};
  } else {
    add_placement(json, result.placement);
    for (const Prediction& p : result.predictions) {
      json["predictions"].push_back({{"index", p.index}, {"label", p.label}, {"score", p.score}});
    }
  }
  print_json(json);
}

constexpr std::string_view csv_header = "file,rank,index,label,score,device,error,message\n";

void print_as_csv(const Result& result) {
  const std::string file = csv_cell(result.file);
  if (result.error) {
    fmt::print("{},,,,,,{},{}\n", file, to_string(result.error->code()),
               csv_cell(result.error->what()));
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
  if (std::ranges::count(arguments.inputs, "-") > 1) {
    throw Error(ErrorCode::bad_argument, "standard input can be read only once");
  }
  // With a picture for each core, a thread for each picture beats sharing out every layer.
  Options options = arguments.options;
  const int cores = options.threads != 0 ? options.threads : available_cores();
  const auto workers = static_cast<int>(count_pictures(arguments.inputs, std::max(cores, 1)));
  if (workers == cores) options.threads = 1;

  const Model model = Model::load(arguments.model, options);
  std::vector<Classifier> classifiers(workers, Classifier(model, arguments.classifier));
  std::optional<Progress> progress;
  if (!arguments.quiet && is_terminal(stderr)) {
    const std::size_t total =
        count_pictures(arguments.inputs, std::numeric_limits<std::size_t>::max());
    if (total > 1) progress.emplace(total);
  }

  const auto print = arguments.json ? print_as_json : arguments.csv ? print_as_csv : print_as_text;
  if (arguments.csv) fmt::print("{}", csv_header);
  PictureWalk walk(arguments.inputs);
  Status status = Status::done;
  ordered_map(
      workers, [&] { return walk.next(); },
      [&](const auto& entry, int worker) { return classify(entry, classifiers[worker]); },
      [&](const Result& result) {
        if (result.error) {
          const bool lost_device = result.error->code() == ErrorCode::device_unavailable;
          status = std::max(status,
                            lost_device ? Status::device_unavailable : Status::some_inputs_failed);
        }
        if (progress && (result.error || is_terminal(stdout))) progress->hide();
        print(result);
        flush_output();
        if (progress) progress->advance();
      });
  progress.reset();
  if (walk.skipped() > 0 && !arguments.quiet) {
    print_notice(fmt::format("files skipped for not being pictures: {}", walk.skipped()));
  }
  return status;
}

}  // namespace infer::cli
