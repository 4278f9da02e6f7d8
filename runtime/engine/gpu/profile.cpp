#include "engine/gpu/profile.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/json.h"
#include "engine/gpu/cache.h"

namespace infer::gpu {
namespace {

struct Field {
  const char* name;
  int64_t least = 1;
  int64_t most = INT32_MAX;
  std::size_t length = 0;  ///< The length of a list, or 0 for a single number.
};

constexpr std::array fields{Field{"deviceVer", 750, 2000},
                            Field{"multiProcessorCount", 1, 1024},
                            Field{"warpSize", 32, 32},
                            Field{"maxSharedMemoryPerBlock"},
                            Field{"maxSharedMemoryPerBlockOptin"},
                            Field{"reservedSharedMemoryPerBlock", 0},
                            Field{"maxRegistersPerSM"},
                            Field{"maxCtasPerSM"},
                            Field{"maxThreadsPerBlock"},
                            Field{"maxThreadsPerSM"},
                            Field{"regsPerBlock"},
                            Field{"totalGlobalMem", 1, int64_t{1} << 50U},
                            Field{"smClockRateKHz"},
                            Field{"l2CacheSize"},
                            Field{"memClockRateKHz"},
                            Field{"memoryBusWidth"},
                            Field{"supportCoopLaunch", 0, 1},
                            Field{"pciDeviceId", 0},
                            Field{"isTccDriver", 0, 1},
                            Field{"cudaDeviceId", 0},
                            Field{"driverVer"},
                            Field{"maxBlockSize", 1, INT32_MAX, 3},
                            Field{"maxGridSize", 1, INT32_MAX, 3}};

const Json& checked(const Json& profile, const Field& field) {
  const Json* value = member(profile, field.name);
  if (value == nullptr) fail(ErrorCode::bad_config, "the device profile lacks '{}'", field.name);
  const auto fits = [&](const Json& number) {
    return number.is_number_integer() && number >= field.least && number <= field.most;
  };
  const bool is_list = value->is_array() && value->size() == field.length;
  if (field.length == 0 ? !fits(*value) : !is_list || !std::ranges::all_of(*value, fits)) {
    fail(ErrorCode::bad_config, "'{}' must be {} from {} to {}, not {:.60}", field.name,
         field.length == 0 ? "a whole number" : "three whole numbers", field.least, field.most,
         value->dump());
  }
  return *value;
}

}  // namespace

Profile read_profile(const std::filesystem::path& path) {
  return about(path.string(), [&] {
    Json given = parse_json(InputFile(path).read_all(std::size_t{1} << 20U));
    // Recent versions of cuDNN demand this field, which a profile from an older one lacks.
    if (given.is_object()) given.emplace("memoryBusWidth", 256);
    Json clean{{"deviceName", "profile"}};
    for (const Field& field : fields) clean[field.name] = checked(given, field);
    const std::string text = clean.dump();
    const int architecture = clean["deviceVer"].get<int>() / 10;
    return Profile{text,
                   fmt::format("profile {}, sm_{}, {} SMs", digest(text), architecture,
                               clean["multiProcessorCount"].get<int>()),
                   clean["totalGlobalMem"].get<std::size_t>(), architecture};
  });
}

}  // namespace infer::gpu
