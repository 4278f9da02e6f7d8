#include <gmock/gmock.h>

#include <atomic>
#include <thread>

#include "base/file.h"
#include "base/os/environment.h"
#include "base/os/library.h"
#include "base/os/process.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using namespace std::chrono_literals;

TEST(Windows, NamesAndVariablesMayBeInAnyScript) {
  ScratchFolder folder;
  const std::string name = "猫 кот 🐈.txt";
  EXPECT_EQ(read_text_file(folder.write(name, "a\r\n\x1A")), "a\r\n\x1A");
  EXPECT_THAT(list_folder(folder.path()), testing::ElementsAre(name));
  set_environment("INFER_TEST_NAME", name.c_str());
  EXPECT_EQ(environment("INFER_TEST_NAME"), name);
}

TEST(Windows, AFolderHasOneLockHolderAtATime) {
  const ScratchFolder folder;
  std::optional<File> first = File::lock_folder(folder.path());
  ASSERT_TRUE(first);
  std::atomic<bool> is_released = false;
  std::jthread second([&] {
    EXPECT_TRUE(File::lock_folder(folder.path()));
    EXPECT_TRUE(is_released);
  });
  std::this_thread::sleep_for(100ms);
  is_released = true;
  first.reset();
  EXPECT_FALSE(File::lock_folder(folder.path() / "removed"));
}

TEST(Windows, ALinkCarriesWordsAndNeverBlocksItsSender) {
  auto [link, far_end] = Link::create();
  EXPECT_FALSE(link.is_ready(1ms));
  int sent = 0;
  while (sent < 1 << 20 && link.send(sent)) ++sent;
  EXPECT_THAT(sent, testing::AllOf(testing::Gt(0), testing::Lt(1 << 20)));
  far_end = {};
  EXPECT_TRUE(link.is_ready(0ms));
  EXPECT_EQ(link.receive(), std::nullopt);
}

TEST(Windows, NoLibraryIsLoadedFromTheCurrentFolder) {
  ScratchFolder folder;
  const std::filesystem::path planted = folder.write("planted.dll", "not a library");
  const std::filesystem::path earlier = std::filesystem::current_path();
  std::filesystem::current_path(folder.path());
  EXPECT_FALSE(SharedLibrary::is_installed("planted.dll"));
  std::filesystem::current_path(earlier);
  EXPECT_THAT([&] { SharedLibrary(planted.string()); },
              fails_with(ErrorCode::io_error, "not a DLL for 64-bit Windows"));
}

}  // namespace
}  // namespace infer::test
