#include "base/text.h"

#include <gtest/gtest.h>

#include <random>

#include "support/errors.h"

namespace infer::test {
namespace {

bool matches_by_definition(std::string_view pattern, std::string_view text) {
  if (pattern.empty()) return text.empty();
  if (pattern[0] == '*') {
    return matches_by_definition(pattern.substr(1), text) ||
           (!text.empty() && matches_by_definition(pattern, text.substr(1)));
  }
  return !text.empty() && (pattern[0] == '?' || pattern[0] == text[0]) &&
         matches_by_definition(pattern.substr(1), text.substr(1));
}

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
    ASSERT_EQ(matches_wildcards(pattern, text), matches_by_definition(pattern, text))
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
