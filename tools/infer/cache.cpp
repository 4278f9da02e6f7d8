// infer cache list|clear
#include <fmt/core.h>

#include "arguments.h"
#include "frontend/terminal.h"
#include "report.h"

namespace infer::cli {
namespace {

void clear(const Arguments& arguments) {
  const std::size_t removed = clear_cache(arguments.options);
  if (arguments.json) {
    print_json({{"removed", removed}});
  } else {
    fmt::print("entries removed: {}\n", removed);
  }
}

void list_cache_entries(const Arguments& arguments) {
  const std::vector<CacheEntry> entries = list_cache(arguments.options);
  Json json = Json::array();
  for (const CacheEntry& entry : entries) {
    const bool is_sound = entry.fault.empty();
    if (arguments.json) {
      const std::string file = entry.file.string();
      json.push(is_sound ? Json{{"file", file}, {"key", entry.key}, {"value", entry.value}}
                         : Json{{"file", file}, {"ignored", entry.fault}});
    } else if (is_sound) {
      fmt::print("{}\n  {}\n", printable(entry.key),
                 printable(entry.value.substr(0, entry.value.find('\n'))));
    } else {
      fmt::print("{}\n  ignored: {}\n", printable(entry.file.string()), printable(entry.fault));
    }
  }
  if (arguments.json) {
    print_json({{"entries", json}});
  } else {
    fmt::print("entries: {}\n", entries.size());
  }
}

}  // namespace

Status cache_command(const Arguments& arguments) {
  (arguments.action == "clear" ? clear : list_cache_entries)(arguments);
  return Status::done;
}

}  // namespace infer::cli
