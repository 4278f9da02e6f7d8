#include "base/text.h"

#include <fnmatch.h>
#include <gtest/gtest.h>

#include <random>

#include "support/errors.h"

namespace infer::test {
namespace {

TEST(Text, WildcardsMatchAsTheShellsDo) {
  std::mt19937 random(1);
  const auto word = [&](std::string_view letters) {
    std::string text(random() % 7, ' ');
    for (char& c : text) c = letters[random() % letters.size()];
    return text;
  };
  for (int i = 0; i < 20'000; ++i) {
    const std::string pattern = word("ab*?");
    const std::string text = word("ab*");
    ASSERT_EQ(matches_wildcards(pattern, text), fnmatch(pattern.c_str(), text.c_str(), 0) == 0)
        << pattern << " on " << text;
  }
  EXPECT_TRUE(matches_wildcards("caf?", "café"));
  EXPECT_TRUE(matches_wildcards("[a]*", "[a]b"));
}

TEST(Text, AFileLosesItsByteOrderMarkAndUtf16IsNamed) {
  using namespace std::string_view_literals;
  EXPECT_EQ(decode_text("\xEF\xBB\xBFx"), "x");
  EXPECT_THAT([] { decode_text("\xFF\xFEx\0"sv); }, fails_with(ErrorCode::bad_config, "UTF-16"));
}

}  // namespace
}  // namespace infer::test
