#include "picture_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>

#include "ordered_map.h"
#include "picture_walk.h"
#include "progress.h"
#include "server/frames.h"
#include "terminal.h"

namespace infer::cli {
namespace {

using server::Assessment;

std::size_t count_pictures(const std::vector<std::string>& inputs, std::size_t limit) {
  PictureWalk walk(inputs);
  std::size_t count = 0;
  while (count < limit && walk.next()) ++count;
  return count;
}

std::string read_standard_input(const PictureLimits& limits) {
  std::string bytes;
  std::array<char, 1U << 16U> chunk{};
  while (const std::size_t count = std::fread(chunk.data(), 1, chunk.size(), stdin)) {
    bytes.append(chunk.data(), count);
    const bool will_be_refused = picture_format(bytes).empty() || bytes.size() > limits.file_bytes;
    if (will_be_refused) break;
  }
  return bytes;
}

void examine(const PictureWalk::Entry& entry, Classifier& classifier, Assessment& assessment) {
  const bool is_piped = entry.path == "-";
  try {
    if (!entry.fault.empty()) throw Error(ErrorCode::io_error, entry.fault);
    const PictureLimits& limits = classifier.setup().limits;
    const std::string piped = is_piped ? read_standard_input(limits) : "";
    PictureReader picture =
        is_piped ? PictureReader(piped, limits) : PictureReader::open(entry.path, limits);
    server::examine(picture, classifier, assessment);
  } catch (const Error& error) {
    // The reader of a file names it in its own errors, and nothing else does.
    const std::string name = (is_piped ? "standard input" : entry.path) + ": ";
    const std::string message = error.what();
    assessment.fail(
        server::Refusal(Error(error.code(), message.starts_with(name) ? message : name + message)));
  }
}

void print_as_json(const Result& result) { fmt::print("{}\n", to_text(result)); }

}  // namespace

PictureRun::PictureRun(const Arguments& arguments, const ClassifierOptions& options)
    : arguments_(arguments) {
  if (std::ranges::count(arguments.inputs, "-") > 1) {
    throw Error(ErrorCode::bad_argument, "standard input can be read only once");
  }
  // With a picture for each core, a thread for each picture beats sharing out every layer.
  Options loading = arguments.options;
  const int cores = loading.threads != 0 ? loading.threads : available_cores();
  const auto workers = static_cast<int>(count_pictures(arguments.inputs, std::max(cores, 1)));
  if (workers == cores) loading.threads = 1;
  classifiers_.assign(std::max(workers, 1),
                      Classifier(Model::load(arguments.model, loading), options));
}

const std::vector<std::string>& PictureRun::labels() const {
  return classifiers_[0].setup().labels;
}

Status PictureRun::run(const server::Policy* policy, const ResultFormats& formats) {
  std::optional<Progress> progress;
  if (!arguments_.quiet && is_terminal(stderr)) {
    const std::size_t total =
        count_pictures(arguments_.inputs, std::numeric_limits<std::size_t>::max());
    if (total > 1) progress.emplace(total);
  }

  const auto print = arguments_.json  ? print_as_json
                     : arguments_.csv ? formats.print_as_csv
                                      : formats.print_as_text;
  if (arguments_.csv) fmt::print("{}\n", formats.csv_header);
  PictureWalk walk(arguments_.inputs);
  Status status = Status::done;
  ordered_map(
      static_cast<int>(classifiers_.size()), [&] { return walk.next(); },
      [&](const PictureWalk::Entry& entry, int worker) {
        Assessment assessment(entry.path, policy, arguments_.classifier.top);
        examine(entry, classifiers_[worker], assessment);
        return assessment.result();
      },
      [&](const Result& result) {
        if (result.error) {
          const bool lost_device = result.error->code() == to_string(ErrorCode::device_unavailable);
          status = std::max(status,
                            lost_device ? Status::device_unavailable : Status::some_inputs_failed);
        }
        if (progress && (result.error || is_terminal(stdout))) progress->hide();
        print(result);
        flush_output();
        if (progress) progress->advance();
      });
  progress.reset();
  if (walk.skipped() > 0 && !arguments_.quiet) {
    print_notice(fmt::format("files skipped for not being pictures: {}", walk.skipped()));
  }
  return status;
}

}  // namespace infer::cli
