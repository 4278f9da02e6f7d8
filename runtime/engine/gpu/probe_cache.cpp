#include "engine/gpu/probe_cache.h"

#include <algorithm>
#include <sstream>

#include "base/log.h"
#include "base/os/environment.h"
#include "base/os/file.h"
#include "engine/gpu/libraries.h"

namespace infer::gpu {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;
using std::chrono::seconds;

/// The places in which libraries are sought. Adding a library to one changes that place's stamp.
Paths searched_places(const Options& options) {
  Paths places = search_folders(options);
  std::ranges::copy(loader_places(), std::back_inserter(places));
  std::ranges::copy(fallback_folders(), std::back_inserter(places));
  return places;
}

/// A cache key from the settings that decide which libraries the child loads and which GPUs it
/// sees.
std::string key_for(const Options& options, const Subject& subject) {
  std::string setting =
      fmt::format("{}\n{}\n{}\n{}", module_folder().string(), gpu_argument(subject),
                  loader_settings(), environment("CUDA_VISIBLE_DEVICES"));
  for (const fs::path& folder : searched_places(options))
    setting.append("\n").append(folder.string());
  return fmt::format("probe in setting {}", digest(setting));
}

Paths entries_of(const fs::path& folder) {
  std::error_code error;
  Paths entries;
  for (fs::directory_iterator at(folder, error); !error && at != end(at); at.increment(error)) {
    entries.push_back(*at);
  }
  std::ranges::sort(entries);
  return entries;
}

std::string stamp_of(const Paths& files) {
  std::string stamps = driver_state();
  for (const fs::path& file : files) stamps.append(file_stamp(file)).append("\n");
  return digest(stamps);
}

/// A digest of the files' stamps, then the files.
std::string record_of_success(const Paths& files) {
  std::string record = "sound " + stamp_of(files);
  for (const fs::path& file : files) record.append("\n").append(file.string());
  return record;
}

bool still_stands(const std::string& success) {
  std::istringstream lines(success.substr(success.find('\n') + 1));
  Paths files;
  for (std::string line; std::getline(lines, line);) files.emplace_back(line);
  return success == record_of_success(files);
}

/// A child that fails cannot list its libraries, so this stamps every file that it might load.
std::string stamp_of_suspects(const Options& options) {
  Paths places = searched_places(options);
  places.push_back(module_folder());
  std::ranges::copy(driver_devices(), std::back_inserter(places));
  Paths files = places;
  for (const fs::path& place : places) {
    std::ranges::copy_if(entries_of(place), std::back_inserter(files), [](const fs::path& file) {
      const std::string name = file.filename().string();
      const std::string_view stem = std::string_view(name).substr(name.starts_with("lib") ? 3 : 0);
      return stem.starts_with("cu") || stem.starts_with("nv") || stem.starts_with("infer");
    });
  }
  return fmt::format("{}/{}", stamp_of(files), options.gpu_timeout.count());
}

seconds now() {
  return std::chrono::floor<seconds>(std::chrono::system_clock::now().time_since_epoch());
}

/// Kept as "broken|hung STAMP SINCE LENGTH", and the reason on a second line.
struct Failure {
  bool is_hang = false;
  std::string stamp{};
  seconds since{};
  seconds length{};
  std::string reason{};

  static std::optional<Failure> parse(const std::string& text) {
    std::istringstream words(text);
    Failure failure;
    std::string kind;
    std::uint32_t since = 0;
    std::uint32_t length = 0;
    words >> kind >> failure.stamp >> since >> length >> std::ws;
    if (!std::getline(words, failure.reason)) return std::nullopt;
    return Failure{kind == "hung", failure.stamp, seconds(since), seconds(length), failure.reason};
  }

  [[nodiscard]] std::string text() const {
    return fmt::format("{} {} {} {}\n{}", is_hang ? "hung" : "broken", stamp, since.count(),
                       length.count(), reason);
  }

  [[nodiscard]] bool holds() const { return now() >= since && now() < since + length; }
};

}  // namespace

void require_passed_probe(const Options& options, Cache& cache, const Subject& subject,
                          Failures failures) {
  require_driver(subject);
  const std::string key = key_for(options, subject);
  if (const auto success = cache.find(key); success && still_stands(*success)) return;

  const std::string stamp = stamp_of_suspects(options);
  std::optional<Failure> last = Failure::parse(cache.find("failed " + key).value_or(""));
  if (last && last->stamp != stamp) last.reset();
  if (last && last->holds() && failures == Failures::remembered) {
    log(options, LogLevel::debug, "the GPU failed its last check; 'infer doctor' makes a new one");
    throw Fault(last->is_hang ? Fault::Kind::passing : Fault::Kind::lasting, last->reason);
  }

  const ProbeReport report = probe(options, subject);
  if (report.fault && (report.has_hung || !report.fault->may_pass())) {
    // A first hang may be due to a cold disk cache, so only a second hang starts a back-off.
    const bool hung_before = last && last->is_hang;
    const seconds length{!report.has_hung ? 3600 : hung_before ? 600 : 0};
    cache.store("failed " + key,
                Failure{report.has_hung, stamp, now(), length, report.fault->what()}.text());
  }
  if (report.fault) throw Fault(*report.fault);

  log(options, LogLevel::debug, "the GPU's libraries passed their check");
  Paths files = searched_places(options);
  files.insert(files.end(), report.files.begin(), report.files.end());
  cache.store(key, record_of_success(files));
  forget_failure(options, cache, subject);
}

void forget_failure(const Options& options, Cache& cache, const Subject& subject) {
  cache.erase("failed " + key_for(options, subject));
}

}  // namespace infer::gpu
