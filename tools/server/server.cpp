#include "server/server.h"

#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <functional>

#include "server/service.h"
#include "server/text.h"

namespace infer::server {
namespace {

namespace fs = std::filesystem;

struct NamedFile {
  std::string name;
  fs::path file;
};

bool suits_a_url(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-' || c == '.';
}

/// Unless it is given, the name is the file's. Where that says nothing, as in NAME/model.onnx,
/// NAME/onnx/model.onnx and Triton's NAME/1/model.onnx, it is the folder's.
NamedFile name_model(const std::string& argument) {
  std::string_view file = argument;
  const std::string_view given = take_until(file, '=');
  std::error_code ignored;
  if (!given.empty() && !file.empty() && std::ranges::all_of(given, suits_a_url) &&
      !fs::exists(argument, ignored)) {
    return {std::string(given), file};
  }
  std::string name = fs::path(argument).stem();
  fs::path folder = fs::path(argument).parent_path();
  if (folder.filename() == "onnx" || to_count(folder.filename().string())) {
    folder = folder.parent_path();
  }
  if (const std::string above = folder.filename();
      name == "model" && !above.empty() && !above.starts_with('.')) {
    name = above;
  }
  std::ranges::replace_if(name, std::not_fn(suits_a_url), '_');
  return {name, argument};
}

/// Left alone, glibc moves both thresholds as it goes, and the heap then shrinks and grows with
/// each burst. This way the buffers of ordinary requests are reused, and huge ones go back at once.
void steady_the_heap() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
}

ModelSource source_of(const NamedFile& model, const Settings& settings, Options options,
                      ClassifierOptions classifier, Log& log, Metrics& metrics) {
  options.threads = 1;
  options.log = [&, name = model.name](LogLevel level, std::string_view message) {
    if (level == LogLevel::debug && !settings.log_debug) return;
    log.write(level == LogLevel::debug ? "debug" : "warning", "notice",
              {{"model", name}, {"message", message}});
  };
  classifier.top = 0;
  classifier.limits.pixels = std::min(classifier.limits.pixels, settings.max_pixels_in_flight);
  return {model.name, model.file, options, classifier, settings.batch, log, metrics};
}

void assign_policies(std::list<ServedModel>& models, const PolicyOptions& options,
                     Metrics& metrics) {
  std::vector<std::vector<std::string>> labels;
  for (const ServedModel& model : models) labels.push_back(model.labels());
  auto model = models.begin();
  bool any_moderates = false;
  for (const Policy& policy : make_policies(options, labels)) {
    if (!policy.rules.empty()) {
      any_moderates = true;
      for (const Verdict verdict : {Verdict::allow, Verdict::review, Verdict::block}) {
        metrics.verdicts.record({model->name(), std::string(to_string(verdict))}, 0);
      }
    }
    (model++)->policy = policy;
  }
  if (!any_moderates && (options.review || options.block || !options.file.empty())) {
    throw Error(ErrorCode::bad_config, fmt::format("model '{}' cannot moderate: {}",
                                                   models.front().name(), no_policy_advice));
  }
}

}  // namespace

bool serve(const Settings& settings, const Options& options, const ClassifierOptions& classifier,
           const PolicyOptions& policy) {
  if (options.threads < 0 || options.threads > 1024) {
    throw Error(ErrorCode::bad_argument, fmt::format("threads cannot be {}", options.threads));
  }
  if (settings.http.max_buffered < settings.http.max_body) {
    throw Error(ErrorCode::bad_argument, "--max-buffered must be at least --max-body");
  }
  const int workers = options.threads != 0 ? options.threads : available_cores();
  const Token token(settings.token_file);
  steady_the_heap();
  std::signal(SIGPIPE, SIG_IGN);  // The log's reader may go away.

  // Each of these has threads that use the ones above it.
  Log log;
  Metrics metrics;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  std::optional<HttpServer> http;
  std::list<ServedModel> models;

  for (const std::string& argument : settings.models) {
    const NamedFile named = name_model(argument);
    if (std::ranges::count(models, named.name, &ServedModel::name) > 0) {
      throw Error(ErrorCode::bad_argument,
                  fmt::format("two models are named '{}'; give one as NAME=FILE", named.name));
    }
    models.emplace_back(source_of(named, settings, options, classifier, log, metrics), workers);
  }
  assign_policies(models, policy, metrics);

  http.emplace(settings.http);
  log.write("info", "listening",
            {{"url", http->url()}, {"version", version()}, {"workers", std::int64_t{workers}}});
  if (!http->is_on_loopback() && !token.is_set()) {
    log.write("warning", "notice", {{"message", "other hosts can connect, and need no token"}});
  }
  for (ServedModel& model : models) {
    model.start_gpu([&](std::exception_ptr reason) {
      const std::scoped_lock lock(failure_mutex);
      failure = std::move(reason);
      http->abort();
    });
  }

  Service service(
      {settings, token, *http, models, log, metrics, static_cast<std::size_t>(classifier.top)},
      workers);
  const bool is_drained = http->run(service);
  const std::scoped_lock lock(failure_mutex);
  if (failure) std::rethrow_exception(failure);
  log.write(is_drained ? "info" : "warning", is_drained ? "stopped" : "abandoned", {});
  return is_drained;
}

}  // namespace infer::server
