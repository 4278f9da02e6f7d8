// The parts of the GPU's policy that need no CUDA.
#include "engine/gpu/cache.h"

#include <thread>

#include "base/file.h"
#include "engine/session/backoff.h"
#include "support/errors.h"
#include "support/scratch_folder.h"
#include "support/system.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using gpu::Fault;

class Cache : public testing::Test {
 protected:
  ScratchFolder folder;
  gpu::Cache cache{{.cache_dir = folder.path()}};
};

// Written out by hand, as a released infer would have left it.
TEST_F(Cache, ReadsFormatOne) {
  folder.write("3dc94a19365b10ec.infer-cache",
               "infer-cache 1 88fcbd3034209fab\nkey\ncudnn.fused 4 2=1");
  EXPECT_EQ(cache.find("key"), "cudnn.fused 4 2=1");
}

TEST_F(Cache, EveryTruncationAndEveryFlippedBitIsAMiss) {
  cache.store("key", "value\nof two lines");
  const fs::path file = cache.list().at(0).file;
  const std::string whole = InputFile(file).read_all(1000);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    folder.write(file, whole.substr(0, i));
    EXPECT_FALSE(cache.find("key")) << "cut at " << i;
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = whole;
      flipped[i] = static_cast<char>(flipped[i] ^ (1 << bit));
      folder.write(file, flipped);
      EXPECT_FALSE(cache.find("key")) << "byte " << i;
    }
  }
  folder.write(file, whole);
  EXPECT_EQ(cache.find("key"), "value\nof two lines");
}

TEST_F(Cache, SaysWhyItIgnoresAFile) {
  cache.store("other", "value");
  const std::string other = InputFile(cache.list().at(0).file).read_all(1000);
  EXPECT_EQ(cache.clear(), 1U);
  const fs::path file = folder.path() / (gpu::digest("key") + ".infer-cache");
  const auto fault_now = [&] {
    EXPECT_FALSE(cache.find("key"));
    return cache.list().at(0).fault;
  };
  for (const auto& [contents, fault] : std::map<std::string, std::string>{
           {"{}", "not a cache entry"},
           {"infer-cache 2 0\nkey\nvalue", "of another format version"},
           {other + "x", "damaged"},
           {other, "under another entry's name"},
           {std::string(2U << 20U, 'x'), "the file is past the limit of 1 MiB"}}) {
    folder.write(file, contents);
    EXPECT_EQ(fault_now(), fault);
  }
  fs::remove(file);
  if (make_named_pipe(file)) {
    EXPECT_EQ(fault_now(), "not a file");
  }
  cache.store("key", "value");
  EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(Cache, ClearsOnlyItsOwnFiles) {
  cache.store("key", "value");
  folder.write(gpu::digest("key") + ".infer-cache.0123", "a draft");
  const fs::path foreign = folder.write("notes.infer-cache", "mine");
  EXPECT_EQ(cache.clear(), 2U);
  EXPECT_TRUE(fs::exists(foreign));
  EXPECT_TRUE(list_cache({.cache_dir = folder.path() / "missing"}).empty());
}

TEST_F(Cache, StaysWithinItsLimitAndKeepsWhatIsInUse) {
  const fs::path foreign = folder.write("notes.txt", std::string(1U << 20U, 'x'));
  for (int i = 0; i < 100; ++i) cache.store(std::to_string(i), "old");
  for (const CacheEntry& entry : cache.list())
    fs::last_write_time(entry.file, fs::last_write_time(entry.file) - 24h);
  ASSERT_TRUE(cache.find("7"));

  gpu::Cache small({.cache_dir = folder.path(), .cache_limit = 20UL * 4096});
  for (int i = 0; i < 12; ++i) {
    small.store("new " + std::to_string(i), "value");
    EXPECT_LE(cache.list().size(), 20U);
  }
  EXPECT_TRUE(cache.find("7"));
  for (int i = 0; i < 12; ++i) EXPECT_TRUE(cache.find("new " + std::to_string(i)));
  EXPECT_TRUE(fs::exists(foreign));
}

TEST_F(Cache, ReadersSeeOnlyWholeEntriesAmongManyWriters) {
  cache.store("key", std::string(20000, 'a'));
  std::vector<std::jthread> threads;
  for (const char letter : {'a', 'b', 'c', 'd'}) {
    threads.emplace_back([&, letter] {
      gpu::Cache own({.cache_dir = folder.path()});
      for (int i = 0; i < 30; ++i) {
        own.store("key", std::string(20000, letter));
        const std::string value = own.find("key").value_or("miss");
        EXPECT_EQ(std::ranges::count(value, value[0]), 20000);
      }
    });
  }
  threads.clear();
  EXPECT_EQ(cache.list().size(), 1U);
}

TEST(Backoff, DoublesItsDelayUpToAMinuteAndForgetsAfterAQuietSpell) {
  Backoff backoff;
  Backoff::Clock::time_point now{};
  EXPECT_FALSE(backoff.holds_at(now));
  for (const auto delay : {1s, 2s, 4s, 8s, 16s, 32s, 60s, 60s}) {
    backoff.record({Fault::Kind::out_of_memory, "full"}, now);
    EXPECT_TRUE(backoff.holds_at(now + delay - 1ms));
    now += delay;
    EXPECT_FALSE(backoff.holds_at(now));
  }
  now += 10min;
  backoff.record({Fault::Kind::passing, "busy"}, now);
  EXPECT_EQ(backoff.retry_at(), now + 1s);

  backoff.record({Fault::Kind::lasting, "broken"}, now);
  backoff.record({Fault::Kind::passing, "busy"}, now);
  EXPECT_TRUE(backoff.holds_at(now + 1000h));
  EXPECT_EQ(backoff.reason(), "broken");
}

}  // namespace
}  // namespace infer::test
