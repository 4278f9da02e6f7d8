#include "base/error.h"
#include "pictures/config/sources.h"
#include "pictures/vision/prepare/recipe.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

using namespace std::string_literals;
using P = Preprocessing;
using Metadata = std::map<std::string, std::string>;
using Pairs = std::vector<std::pair<std::string, std::string>>;
using testing::ElementsAre;

TEST(Labels, EveryUsualFormGivesTheSameNames) {
  const std::vector<std::string> files{
      "cat\nhot dog\ncafé\n",
      "cat\nhot dog\ncafé",
      "cat\r\nhot dog\r\ncafé\r\n",
      "cat\rhot dog\rcafé\r",
      "\uFEFFcat\nhot dog\ncafé\n",
      "\n cat \t\n\nhot dog\ncafé\n \n\n",
      "n01440764 cat\nn01443537\thot dog\nn01484850 café\n",
      "0 cat\n1 hot dog\n2 café\n",
      "0:cat\n2: café\n1:hot dog\n",
      "0,cat\n1,hot dog\n2,café\n",
      "\"0\",\"cat\"\n1,\"hot dog\"\n2,café\n",
      "index,name\n2,café\n0,cat\n1,hot dog\n",
      "Class ID;Display Name;count\r\n1;cat;7\r\n2;\"hot dog\";7\r\n3;café;7\r\n",
      "sep=;\nname;notes\ncat;soft\nhot dog;\ncafé;warm\n",
      ",label\n0,cat\n1,hot dog\n2,café\n",
      "\tlabel\n0\tcat\n1\thot dog\n2\tcafé\n",
      "cat,0\nhot dog,1\ncafé,2\n",
      "0.0,cat\n1.0,hot dog\n2.0,café\n",
      "path: data\nnames:\n  0: cat\n  1: 'hot dog'\n  2: café # warm\nnc: 3\n",
      "nc: 3\nnames: ['cat', 'hot dog',\n  'café']\n",
      "names:\n- cat\n- hot dog\n- café\n",
      R"({"categories": [{"id": 2, "name": "hot dog"}, {"id": 1, "name": "cat"}, {"id": 3, "name": "café"}]})",
      "0;cat;\n;;\n1;hot dog;\n2;café;\n",
      R"({"hot dog": 1, "café": 2, "cat": 0})",
      R"(["cat", "hot dog", "caf\u00e9"])",
      "\xEF\xBB\xBF [\r\n\"cat\",\r\n\"hot dog\",\r\n\"café\"]\r\n",
      R"({"2": "café", "0": "cat", "1": "hot dog"})",
      R"({"0": ["n01440764", "cat"], "1": ["n01443537", "hot dog"], "2": ["n01484850", "café"]})",
      R"({"id2label": {"0": "cat", "1": "hot dog", "2": "café"}})",
      R"({"label_names": ["cat", "hot dog", "café"]})",
      R"({"pretrained_cfg": {"label_names": ["cat", "hot dog", "café"]}})",
      "{0: 'cat',\n 1: \"hot dog\",\n 2: 'café'}\n",
      "{1:'hot dog',0:'cat',2:'café'}",
      "['cat', 'hot dog', 'café']"};
  for (const std::string& file : files) {
    EXPECT_THAT(parse_labels(file), ElementsAre("cat", "hot dog", "café")) << file;
  }
}

TEST(Labels, NamesThatLookLikeSyntaxAreKept) {
  for (const Labels& names :
       {Labels{"[background]", "cat"}, Labels{"0", "1", "2"}, Labels{"0-9", "1-10"},
        Labels{"1 euro", "2 euros"}, Labels{"0 stars", "1 star", "2 stars"},
        Labels{"tench, Tinca tinca", "#2", "n01440764"}, Labels{"crane", "crane"}}) {
    std::string file;
    for (const std::string& name : names) file.append(name).append("\n");
    EXPECT_EQ(parse_labels(file), names);
  }
  EXPECT_THAT(parse_labels(R"(0,"a, ""b""")"), ElementsAre(R"(a, "b")"));
  EXPECT_THAT(parse_labels(R"({0: "rubik's 3", 1: 'a \'b\' "c"'})"),
              ElementsAre("rubik's 3", R"(a 'b' "c")"));
  EXPECT_THAT(parse_labels(R"(['a\u3000b', 'c\xa0\\d', "e\tf\U0001f408", 'g\d'])"),
              ElementsAre("a\u3000b", "c\u00a0\\d", "e\tf\U0001f408", "g\\d"));
}

TEST(Labels, MapsAreOrderedByNumberAndNotAsText) {
  const Labels labels = parse_labels(R"({"0": "a", "1": "b", "10": "k", "2": "c", "3": "d",
      "4": "e", "5": "f", "6": "g", "7": "h", "8": "i", "9": "j"})");
  EXPECT_THAT(labels, ElementsAre("a", "b", "c", "d", "e", "f", "g", "h", "i", "j", "k"));
  EXPECT_THAT(parse_labels(R"({"0": 0, "10": 1, "2": 2})"), ElementsAre("0", "10", "2"));
  EXPECT_THAT(parse_labels(R"({"0": 18, "1": 65})"), ElementsAre("18", "65"));
}

TEST(Labels, RefusalsNameTheCause) {
  const Pairs cases{{" \n\n", "the file is empty"},
                    {"cat\r\ncaf\xE9\r\n", "line 2 is not UTF-8"},
                    {"\xFF\xFE"
                     "a\0\n\0"s,
                     "save it as UTF-8"},
                    {"a\0\n\0"s, "save it as UTF-8"},
                    {"0,cat\n1,dog\nbird\n", "but not 'bird'"},
                    {"id,name\n0,cat\n2,dog\n", "without a gap or a repeat"},
                    {"<!doctype html>", "an HTML page"},
                    {"[\"cat\",\n\"dog\",]", "line 2"},
                    {"[]", "neither a list"},
                    {R"({"cat": "a"})", "neither a list of names nor a map between indices"},
                    {R"({"cat": 1, "dog": 2})", "no label for index 0"},
                    {R"({"cat": 0, "dog": 0})", "two labels have the index 0"},
                    {R"([{"size": 3}])", "a label cannot be"},
                    {R"({"0": "cat", "2": "dog"})", "no label for index 1"},
                    {"{1: 'dog', 2: 'cat'}", "no label for index 0"},
                    {"{0: 'cat', 1: 'do", "no whole list or map"}};
  for (const auto& c : cases) {
    EXPECT_THAT([&] { parse_labels(c.first); }, fails_with(ErrorCode::bad_config, c.second));
  }
}

TEST(Labels, AFileNamedJsonIsNeverReadAsLines) {
  ScratchFolder folder;
  const auto read = [&](const char* text) {
    return find_labels({"m.onnx", {}}, folder.write("labels.json", text)).value().value;
  };
  EXPECT_THAT(read("// Mine.\n[\"cat\", \"dog\"]"), ElementsAre("cat", "dog"));
  EXPECT_THAT([&] { read("```json\n[\"cat\"]\n```"); },
              fails_with(ErrorCode::bad_config, "labels.json: not valid JSON"));
}

/// The whole recipe, for a model of free size that has these neighbours and metadata.
P recipe_from(const Pairs& files, const Metadata& metadata = {}) {
  ScratchFolder folder;
  for (const auto& [name, contents] : files) folder.write(name, contents);
  return make_recipe({}, find_preprocessing({folder.path() / "m.onnx", metadata}).value().value,
                     {});
}

TEST(Pipelines, Timm) {
  const Pairs cases{
      {R"({"input_size": [3, 299, 299], "interpolation": "bicubic", "crop_pct": 0.875,
           "crop_mode": "center", "mean": [0.5, 0.5, 0.5], "std": [0.25, 0.5, 1]})",
       "cover 341x341 (bicubic), crop 299x299, RGB 0..1, mean 0.5,0.5,0.5, std 0.25,0.5,1"},
      {R"({"input_size": [3, 200, 100], "interpolation": "bilinear", "crop_pct": 1.0,
           "crop_mode": "squash", "mean": [0], "std": 1})",
       "stretch to 200x100 (bilinear), RGB 0..1"},
      {R"({"input_size": [3, 20, 10], "interpolation": "bicubic", "crop_pct": 1, "mean": 0, "std": 1})",
       "cover 20x10 (bilinear), crop 20x10, RGB 0..1"},
      {"{}",
       "cover 256x256 (bicubic), crop 224x224, RGB 0..1, mean 0.485,0.456,0.406, "
       "std 0.229,0.224,0.225"}};
  for (const auto& [config, text] : cases) {
    const P recipe =
        recipe_from({{"config.json", fmt::format(R"({{"pretrained_cfg": {}}})", config)}});
    EXPECT_EQ(recipe_text(recipe), text);
    EXPECT_EQ(recipe.crop_rounding, P::Rounding::to_even);
  }
}

TEST(Pipelines, HuggingFace) {
  const Pairs cases{
      {R"({"size": {"height": 20, "width": 30}, "resample": 0, "do_normalize": false,
           "image_mean": 0.5})",
       "stretch to 20x30 (nearest), RGB 0..1"},
      {R"({"size": {"shortest_edge": 256}, "crop_size": {"height": 224, "width": 224},
           "do_center_crop": true, "image_mean": [0.5, 0.5, 0.5], "image_std": [0.5, 0.5, 0.5]})",
       "cover 256x256 (bilinear), crop 224x224, RGB 0..1, mean 0.5,0.5,0.5, std 0.5,0.5,0.5"},
      {R"({"size": 224, "crop_size": 200, "do_center_crop": false, "do_rescale": false})",
       "stretch to 224x224 (bilinear), RGB 0..255"},
      {R"({"size": 224, "crop_pct": 0.875, "resample": 3})",
       "cover 256x256 (bicubic), crop 224x224, RGB 0..1"},
      {R"({"size": {"shortest_edge": 384}, "crop_pct": 0.875})",
       "stretch to 384x384 (bilinear), RGB 0..1"},
      {R"({"size": 224, "crop_size": 224, "crop_pct": 0.9})",
       "cover 248x248 (bilinear), crop 224x224, RGB 0..1"},
      {R"({"size": 256, "crop_size": 224, "feature_extractor_type": "DeiTFeatureExtractor"})",
       "stretch to 256x256 (bicubic), crop 224x224, RGB 0..1, mean 0.5,0.5,0.5, std 0.5,0.5,0.5"},
      {R"({"image_processor_type": "MobileNetV2ImageProcessorFast"})",
       "cover 256x256 (bilinear), crop 224x224, RGB 0..1, mean 0.5,0.5,0.5, std 0.5,0.5,0.5"},
      {R"({"feature_extractor_type": "MobileViTFeatureExtractor", "size": 288, "do_flip_channels": false})",
       "cover 288x288 (bicubic), crop 256x256, RGB 0..1"},
      {R"({"feature_extractor_type": "CLIPFeatureExtractor", "size": 224, "do_normalize": false})",
       "cover 224x224 (bicubic), crop 224x224, RGB 0..1"},
      {R"({"image_processor_type": "RTDetrImageProcessor", "image_mean": 0.4})",
       "stretch to 640x640 (bilinear), RGB 0..1"},
      {R"({"size": 8, "rescale_factor": 2, "rescale_offset": true, "do_normalize": false})",
       "stretch to 8x8 (bilinear), RGB 0..510, mean 1,1,1, std 1,1,1"},
      {R"({"size": 288, "crop_size": 256, "do_flip_channel_order": true})",
       "cover 288x288 (bilinear), crop 256x256, BGR 0..1"},
      {R"({"size": 8, "rescale_factor": 2, "rescale_offset": true, "include_top": true,
           "image_mean": 0.25, "image_std": 0.5})",
       "stretch to 8x8 (bilinear), RGB 0..510, mean 1.25,1.25,1.25, std 0.25,0.25,0.25"},
      {"\xEF\xBB\xBF{\r\n\"size\": 224.0, // Mine.\r\n\"resample\": 2.0, \"crop_size\": null}\r\n",
       "stretch to 224x224 (bilinear), RGB 0..1"}};
  for (const auto& [config, text] : cases) {
    const P recipe = recipe_from({{"preprocessor_config.json", config}});
    EXPECT_EQ(recipe_text(recipe), text);
    EXPECT_EQ(recipe.crop_rounding, P::Rounding::down);
  }
}

TEST(Pipelines, Metadata) {
  const std::vector<std::pair<Metadata, std::string>> cases{
      {{{"infer", R"({"version": 1, "preprocessing": {"size": [20, 30], "resize": 40,
           "fit": "cover", "filter": "lanczos", "channels": "bgr", "scale": 1, "mean": [1, 2, 3],
           "deviation": 4}})"},
        {"Image.BitmapPixelFormat", "Rgb8"}},
       "cover 40x40 (lanczos), crop 20x30, BGR 0..255, mean 1,2,3, std 4,4,4"},
      {{{"task", "classify"}, {"imgsz", "[64, 64]"}},
       "cover 64x64 (bilinear), crop 64x64, RGB 0..1"},
      {{{"Image.BitmapPixelFormat", "Bgr8"}}, "stretch to 224x224 (bilinear), BGR 0..255"},
      {{{"Image.NominalPixelRange", "Normalized_0_1"}}, "stretch to 224x224 (bilinear), RGB 0..1"},
      {{{"Image.NominalPixelRange", "Normalized_1_1"}},
       "stretch to 224x224 (bilinear), RGB 0..255, mean 127.5,127.5,127.5, std 127.5,127.5,127.5"}};
  for (const auto& [metadata, text] : cases)
    EXPECT_EQ(recipe_text(recipe_from({}, metadata)), text);
}

TEST(Pipelines, RefusalsNameTheField) {
  const Pairs cases{{"", "preprocessor_config.json: the file is empty"},
                    {"{\n\"size\": }", "line 2"},
                    {"[]", "not an object"},
                    {R"({"size": "big"})", R"('size' cannot be "big")"},
                    {R"({"size": {"height": 8}})", "'size' cannot be"},
                    {R"({"resample": 9})", "'resample' = 9 is not supported"},
                    {R"({"do_rescale": "no"})", "'do_rescale' cannot be"},
                    {R"({"image_mean": [1, 2]})", "'image_mean' must have one value or three"},
                    {R"({"image_mean": 0, "image_std": 0})", "the last not 0"},
                    {R"({"size": 8, "crop_pct": 87.5})", "crop fraction must be from 0.01 to 1"},
                    {R"({"do_thumbnail": true})", R"("do_thumbnail" = true is not supported)"},
                    {R"({"do_pad": true, "image_processor_type": "SamImageProcessor"})", "do_pad"},
                    {R"({"size_divisor": 32})", "size_divisor"}};
  for (const auto& c : cases) {
    const Pairs files{{"preprocessor_config.json", c.first}};
    EXPECT_THAT([&] { recipe_from(files); }, fails_with(ErrorCode::bad_config, c.second));
  }
  const Metadata newer{{"infer", R"({"version": 2})"}};
  EXPECT_THAT([&] { recipe_from({}, newer); }, fails_with(ErrorCode::bad_config, "version 2"));
}

TEST(Recipe, OverridesChangeOnlyWhatTheyName) {
  const P base{.size = P::Size{224, 224}, .resize = P::Size{256, 256}, .fit = P::Fit::cover};
  const std::vector<std::pair<P, std::string>> cases{
      {{.filter = P::Filter::box}, "cover 256x256 (box), crop 224x224, RGB 0..1"},
      {{.size = P::Size{448, 448}}, "cover 512x512 (bilinear), crop 448x448, RGB 0..1"},
      {{.crop_fraction = 0.5}, "cover 448x448 (bilinear), crop 224x224, RGB 0..1"},
      {{.fit = P::Fit::stretch}, "stretch to 224x224 (bilinear), RGB 0..1"}};
  for (const auto& [overrides, text] : cases) {
    EXPECT_EQ(recipe_text(make_recipe(overrides, base, {})), text);
  }
  EXPECT_EQ(make_recipe({}, base, {.size = {112, 112}}).resize, (P::Size{128, 128}));
}

TEST(Recipe, RefusesWhatCannotWork) {
  struct Case {
    P overrides;
    PictureInput input;
    const char* cause;
  };
  for (const Case& c : {Case{{.size = P::Size{9, 9}}, {.size = {8, 8}}, "fixes it at 8x8"},
                        Case{{.size = P::Size{0, 9}}, {}, "the size cannot be 0x9"},
                        Case{{.resize = P::Size{300, 300}, .crop_fraction = 0.9}, {}, "not both"},
                        Case{{.scale = 2}, {.type = DataType::uint8, .size = {}}, "uint8"}}) {
    EXPECT_THAT([&] { make_recipe(c.overrides, {}, c.input); },
                fails_with(ErrorCode::bad_config, c.cause));
  }
}

TEST(Recipe, TheDefaultFollowsTheLayout) {
  const auto text = [](const PictureInput& input) {
    return recipe_text(make_recipe({}, default_preprocessing(input), input));
  };
  EXPECT_EQ(text({}),
            "cover 256x256 (bilinear), crop 224x224, RGB 0..1, mean 0.485,0.456,0.406, "
            "std 0.229,0.224,0.225");
  EXPECT_EQ(text({.channels_last = true, .size = {}}),
            "stretch to 224x224 (bilinear), RGB 0..1, mean 0.5,0.5,0.5, std 0.5,0.5,0.5");
  EXPECT_EQ(text({.channels = 1, .size = {28, 28}}), "stretch to 28x28 (bilinear), RGB 0..1");
}

TEST(Sources, EachTakesPrecedenceOverTheOnesBefore) {
  ScratchFolder folder;
  const std::filesystem::path model = folder.path() / "onnx" / "model.onnx";
  Metadata metadata;
  const ModelFiles files{model, metadata};
  const auto found = [&] {
    return fmt::format("{} {}", find_labels(files, {}).value().value.at(0),
                       find_preprocessing(files).value().value.size.value().height);
  };
  EXPECT_FALSE(find_labels(files, {}));
  EXPECT_FALSE(find_preprocessing(files));

  folder.write("config.json", R"({"id2label": {"0": "above"}})");
  folder.write("preprocessor_config.json", R"({"size": 1})");
  EXPECT_EQ(found(), "above 1");
  EXPECT_FALSE(find_labels({folder.path() / "other" / "model.onnx", metadata}, {}));
  folder.write("onnx/processor_config.json", R"({"image_processor": {"size": 9}})");
  EXPECT_EQ(found(), "above 9");
  std::filesystem::remove(folder.path() / "onnx/processor_config.json");
  folder.write("onnx/preprocessor_config.json", R"({"size": 2})");
  EXPECT_EQ(found(), "above 2");
  folder.write("onnx/config.json",
               R"({"label_names": ["timm"], "pretrained_cfg": {"input_size": [3, 3, 3]}})");
  EXPECT_EQ(found(), "timm 3");
  metadata = {{"task", "classify"}, {"imgsz", "[4, 4]"}, {"names", "{0: 'ultralytics'}"}};
  EXPECT_EQ(found(), "ultralytics 4");
  metadata["infer"] = R"({"version": 1, "labels": ["own"], "preprocessing": {"size": 5}})";
  EXPECT_EQ(found(), "own 5");
  EXPECT_THAT(find_labels(files, folder.write("l.txt", "given")).value().value,
              ElementsAre("given"));
}

}  // namespace
}  // namespace infer::test
