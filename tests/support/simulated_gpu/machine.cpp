#include "support/simulated_gpu/machine.h"

#include <unistd.h>

#include <bit>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

namespace infer::test::simulated {

Machine& Machine::get() {
  static auto* const machine = new Machine;
  return *machine;
}

Machine::Machine() {
  const char* settings = std::getenv("SIMULATED_GPU");
  configure(settings != nullptr ? settings : "");
  std::atexit([] {
    const std::size_t count = get().live_objects();
    if (count > 0) std::fprintf(stderr, "simulated GPU: %zu objects leaked\n", count);
  });
}

void Machine::configure(const std::string& settings) {
  const std::scoped_lock lock(mutex);
  settings_ = {{"free", "6144"}};
  calls_.clear();
  tallies.clear();
  fatal_status = 0;
  peak_bytes_ = bytes_in_use();
  std::istringstream words(settings);
  for (std::string word; words >> word;) {
    settings_[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
}

int Machine::calls(const std::string& function) {
  const std::scoped_lock lock(mutex);
  return calls_[function];
}

std::size_t Machine::tally(const std::string& what) {
  const std::scoped_lock lock(mutex);
  return tallies[what];
}

std::size_t Machine::bytes_in_use() {
  const std::scoped_lock lock(mutex);
  std::size_t bytes = 0;
  for (const auto& [address, region] : live_)
    bytes += region.place == Place::device ? region.bytes : 0;
  return bytes;
}

std::size_t Machine::live_objects() {
  const std::scoped_lock lock(mutex);
  return live_.size();
}

bool Machine::strikes(const std::string& name) {
  const int number = ++calls_[name];
  if (!settings_.contains(name)) return false;
  const std::string& rule = settings_[name];
  if (rule.find('@') == std::string::npos) return true;
  const int first = std::stoi(rule.substr(rule.find('@') + 1));
  return rule.ends_with('+') ? number >= first : number == first;
}

int Machine::enter(const char* function, int out_of_memory) {
  const bool is_driver_call = std::string_view(function).starts_with("cu") && function[2] < 'a';
  if (fatal_status != 0 && is_driver_call) return fatal_status;
  if (out_of_memory != 0 && strikes("allocation")) return out_of_memory;
  if (!strikes(function)) return 0;
  const std::string& rule = settings_[function];
  if (rule.starts_with("kill")) std::raise(SIGKILL);
  require(!rule.starts_with("abort"), "this library gives up");
  while (rule.starts_with("hang")) pause();
  const int status = std::stoi(rule);
  if (status >= 700 && status < 720) fatal_status = status;
  return status;
}

double Machine::setting(const std::string& name, double fallback) const {
  return settings_.contains(name) ? std::stod(settings_.at(name)) : fallback;
}

std::vector<std::size_t> Machine::free_bytes() const {
  std::vector<std::size_t> free;
  std::string numbers = settings_.at("free");
  if (numbers.starts_with('/')) std::ifstream(settings_.at("free")) >> numbers;
  std::istringstream list(numbers);
  for (std::string number; std::getline(list, number, ':');) {
    free.push_back(static_cast<std::size_t>(std::stod(number) * 0x1p20));
  }
  for (const auto& [address, region] : live_) {
    if (region.place != Place::device) continue;
    free.at(region.gpu) -= std::min(free.at(region.gpu), region.bytes);
  }
  return free;
}

void Machine::add(const void* address, Place place, std::size_t bytes) {
  live_[address] = {place, bytes, current_gpu()};
  if (place == Place::device) peak_bytes_ = std::max(peak_bytes_, bytes_in_use());
}

void Machine::remove(const void* address) {
  require(live_.erase(address) == 1, "only what is alive may be freed");
}

bool Machine::holds(Place place, const void* address, std::size_t bytes) const {
  const auto after = live_.upper_bound(address);
  if (after == live_.begin()) return false;
  const auto& [start, region] = *std::prev(after);
  const auto offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(start);
  return region.place == place && offset + bytes <= region.bytes;
}

void Machine::submit(Stream& stream, Work work) {
  require(holds(Place::object, &stream, 0), "work must go to a stream of our own");
  require(stream.gpu == current_gpu(), "a stream must be used with its GPU selected");
  if (std::optional<Capture>& capture = stream.captured) {
    capture->nodes.push_back({std::move(work), capture->front});
    capture->front = {capture->nodes.size() - 1};
    return;
  }
  stream.pending.emplace_back([this, skips = is_tuning(), work = std::move(work)] {
    skips_arithmetic_ = skips;
    work();
  });
}

void Machine::compute(Stream& stream, double microseconds, Work work) {
  submit(stream, [this, microseconds, work = std::move(work)] {
    clock_microseconds += microseconds;
    if (!skips_arithmetic_) work();
  });
}

void Machine::drain(Stream& stream, const bool* stop) {
  while (!stream.pending.empty() && (stop == nullptr || !*stop)) {
    const Work work = std::move(stream.pending.front());
    stream.pending.pop_front();
    work();
  }
}

int& Machine::current_gpu() {
  thread_local int gpu = -1;
  return gpu;
}

bool& Machine::is_tuning() {
  thread_local bool tuning = false;
  return tuning;
}

void require(bool condition, std::string_view rule) {
  if (condition) return;
  std::fprintf(stderr, "simulated GPU: %.*s\n", static_cast<int>(rule.size()), rule.data());
  std::abort();
}

float to_tf32(float value) {
  if (std::isnan(value)) return value;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(value) + 0x1000) & ~0x1FFFU);
}

}  // namespace infer::test::simulated
