#include "options/table.h"
#include "support/errors.h"

namespace infer::test {
namespace {

using testing::ElementsAre;
using testing::Optional;

class Settings : public testing::Test {
 protected:
  void apply(std::string_view setting) const { options::apply(table, setting); }

  Options model;
  ClassifierOptions classifier;
  Policy policy;
  options::Table table =
      options::of_model(model) + options::of_classifier(classifier) + options::policy(policy);
};

TEST_F(Settings, EachTypeReachesItsMember) {
  const bool is_windows = std::filesystem::path::preferred_separator != '/';
  const char* folders = is_windows ? "cuda_path=;a;;b" : "cuda_path=:a::b";
  for (const char* setting :
       {"threads=010", "precision=fast", "workspace_limit=1.5 kb", "cache_limit=2M",
        "gpu_timeout=0.25", folders, "exact_decode=1", "size=2x3", "resize=4", "mean=1, 2, -3",
        "std=+2", "unsafe=a b,,c", "unsafe=d=e", "block=0.5", "on_error=block"}) {
    apply(setting);
  }
  EXPECT_EQ(model.threads, 10);
  EXPECT_EQ(model.precision, Precision::fast);
  EXPECT_EQ(model.workspace_limit, 1500U);
  EXPECT_EQ(model.cache_limit, 2U << 20U);
  EXPECT_EQ(model.gpu_timeout.count(), 250);
  EXPECT_THAT(model.cuda_path, ElementsAre("a", "b"));
  EXPECT_TRUE(classifier.exact_decode);
  EXPECT_EQ(classifier.preprocessing.size, (Preprocessing::Size{2, 3}));
  EXPECT_EQ(classifier.preprocessing.resize, (Preprocessing::Size{4, 4}));
  EXPECT_THAT(classifier.preprocessing.mean, Optional(ElementsAre(1, 2, -3)));
  EXPECT_THAT(classifier.preprocessing.deviation, Optional(ElementsAre(2, 2, 2)));
  EXPECT_THAT(policy.unsafe, ElementsAre("a b", "c", "d=e"));
  EXPECT_EQ(policy.block, 0.5F);
  EXPECT_EQ(policy.on_error, Verdict::block);
}

TEST_F(Settings, AMistakeNamesItsOption) {
  for (const auto& [setting, message] : std::initializer_list<std::pair<const char*, const char*>>{
           {"treads=1", "no option 'treads'"},
           {"threads", "threads needs a value"},
           {"threads=1.5", "threads must be a whole number, not '1.5'"},
           {"threads=4294967297", "threads must be from"},
           {"max_nodes=-1", "max_nodes must be from 0"},
           {"block=0,8", "block must be from 0 to 1, not '0,8'"},
           {"review=nan", "review must be from 0 to 1"},
           {"on_error=allow", "on_error must be one of review, block, not 'allow'"},
           {"policy=", "policy is empty"},
           {"cache_limit=1XB", "cache_limit must be a size"},
           {"size=1x2x3", "size must be a size"},
           {"mean=1,2", "mean must be one number or three"},
           {"exact_decode=maybe", "exact_decode must be true or false"}}) {
    const std::string_view given = setting;
    EXPECT_THAT([&] { apply(given); }, fails_with(ErrorCode::bad_argument, message));
  }
}

TEST_F(Settings, ADefaultAsItIsShownMeansTheDefault) {
  for (const options::Option& row : table) {
    if (!row.value.by_default.empty()) row.value.parse(row.value.by_default);
  }
  const options::Table after =
      options::of_model(model) + options::of_classifier(classifier) + options::policy(policy);
  for (std::size_t i = 0; i < table.size(); ++i) {
    EXPECT_EQ(after[i].value.by_default, table[i].value.by_default) << table[i].name;
  }
  EXPECT_EQ(model.limits.folding_bytes, ModelLimits{}.folding_bytes);
  EXPECT_EQ(policy.block, Policy::default_block);
}

}  // namespace
}  // namespace infer::test
