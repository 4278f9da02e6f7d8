// The real program, run from a shell.
#include "support/command.h"

#include <gmock/gmock.h>

#include "base/json.h"
#include "onnx.pb.h"
#include "support/colour_model.h"
#include "support/pictures.h"
#include "support/precision_model.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using Pairs = std::vector<std::pair<std::string, std::string>>;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::MatchesRegex;
using testing::StartsWith;

class Command : public testing::Test {
 protected:
  Command() {
    ModelBuilder colours = colour_model();
    colours.metadata("infer", colour_metadata);
    folder.write("m.onnx", colours.bytes());
    folder.write("red.png", red);
    folder.write("blue.jpg", jpeg_file(5, 4, bytes_of(flat(5, 4, {0, 0, 255}))));

    ModelBuilder pair;
    const std::string a = pair.input({-1, 2});
    const std::string b = pair.input({-1, 2});
    pair.output(pair.node("Sub", {a, b}));
    pair.output(pair.node("Add", {a, b}));
    folder.write("pair.onnx", pair.bytes());
    make_tensor(std::vector{5.0F, 7.0F}, {1, 2}).save(folder.path() / "a.npy");
    make_tensor(std::vector{1.0F, 2.0F}, {1, 2}).save(folder.path() / "b.npy");
  }

  Outcome run(const std::string& line, int status = 0) {
    Outcome outcome = run_shell(folder.path(), line);
    EXPECT_EQ(outcome.status, status) << line << "\n" << outcome.err;
    return outcome;
  }

  Json json_from(const std::string& line, int status = 0) {
    return parse_json(run(line + " --json", status).out);
  }

  /// "FILE LABEL" or "FILE ERROR_CODE" for each picture.
  std::vector<std::string> verdicts(const std::string& line, int status = 0) {
    std::vector<std::string> list;
    for (const std::string& text : lines_of(run(line + " --json", status).out)) {
      const Json json = parse_json(text);
      const std::string verdict = json.contains("error") ? json.at("error").at("code")
                                                         : json.at("predictions").at(0).at("label");
      list.push_back(fmt::format("{} {}", json.at("file").get<std::string>(), verdict));
    }
    return list;
  }

  /// Each command line must print nothing but one line of error that holds its cause.
  void expect_refusals(const Pairs& cases, int status = 2) {
    for (const auto& [line, cause] : cases) {
      const Outcome outcome = run(line, status);
      EXPECT_EQ(outcome.out, "") << line;
      EXPECT_THAT(lines_of(outcome.err),
                  ElementsAre(AllOf(StartsWith("infer: error: "), HasSubstr(cause))))
          << line;
    }
  }

  ScratchFolder folder;
  const std::string red = png_file(flat(5, 4, {255, 0, 0}));
};

TEST_F(Command, PrintsLabelsWithBarsAndNoColourInAPipe) {
  const Outcome outcome = run("infer m.onnx red.png --top 2");
  EXPECT_EQ(outcome.out,
            "red.png  (cpu)\n"
            "   57.6%  ███████████▌          red\n"
            "   21.2%  ████▎                 green\n");
  EXPECT_EQ(outcome.err, "");
}

TEST_F(Command, PrintsAJsonLineForEachPicture) {
  folder.write("bad.jpg", "");
  const Outcome outcome = run("infer m.onnx red.png bad.jpg --json --top 1", 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre(MatchesRegex(R"(\{"file":"red.png","device":"cpu","predictions":)"
                               R"(\[\{"index":0,"label":"red","score":0\.57611[0-9]{2,3}\}\]\})"),
                  R"({"file":"bad.jpg","error":{"code":"bad_image",)"
                  R"("message":"bad.jpg: not a picture: the file is empty"}})"));
}

TEST_F(Command, KeepsInputOrderAndLosesNoResultToABadPicture) {
  const std::string slow = png_file(flat(300, 300, {0, 255, 0}));
  std::string names;
  std::vector<std::string> expected;
  for (int i = 150; i > 0; --i) {
    const std::string name = fmt::format("{}.png", i);
    folder.write(name, i % 50 == 0 ? slow : i % 7 == 0 ? red.substr(0, 50) : red);
    names.append(" ").append(name);
    expected.push_back(name + (i % 50 == 0 ? " green" : i % 7 == 0 ? " bad_image" : " red"));
  }
  for (const int threads : {1, 4}) {
    EXPECT_EQ(verdicts(fmt::format("infer m.onnx --threads {}{}", threads, names), 1), expected);
  }
  const Outcome outcome = run("infer m.onnx missing.jpg blue.jpg", 1);
  EXPECT_THAT(outcome.out, StartsWith("blue.jpg"));
  EXPECT_EQ(outcome.err, "infer: error: missing.jpg: cannot open: No such file or directory\n");
}

TEST_F(Command, WalksFoldersInOrderOfName) {
  for (const char* name : {"d/z.PNG", "d/sub/deep/a.png", "d/no_extension"})
    folder.write(name, red);
  for (const char* name : {"d/notes.txt", "d/._z.PNG", "d/broken.JPG", "none/notes.txt"}) {
    folder.write(name, "text");
  }
  run("ln -s .. d/loop && ln -s ../blue.jpg d/link && ln -s gone d/gone.png && mkfifo d/pipe.png");
  EXPECT_THAT(
      verdicts("infer m.onnx d/ none", 1),
      ElementsAre("d/broken.JPG bad_image", "d/gone.png io_error", "d/link blue",
                  "d/no_extension red", "d/sub/deep/a.png red", "d/z.PNG red", "none io_error"));
  EXPECT_EQ(run("infer m.onnx d --json", 1).err,
            "infer: files skipped for not being pictures: 4\n");
  EXPECT_EQ(run("infer m.onnx d --json --quiet", 1).err, "");
}

TEST_F(Command, ReadsStandardInputAndPipes) {
  EXPECT_THAT(verdicts("cat blue.jpg | infer m.onnx red.png -"),
              ElementsAre("red.png red", "- blue"));
  EXPECT_THAT(verdicts("cat blue.jpg | infer m.onnx /dev/stdin"), ElementsAre("/dev/stdin blue"));
  expect_refusals({{"infer m.onnx -", "standard input: not a picture: the file is empty"}}, 1);
}

TEST_F(Command, TakesOddFileNames) {
  const Pairs names_and_shown{{"a b.png", "a b.png"},
                              {"-dash.png", "-dash.png"},
                              {"[1,2]", "[1,2]"},
                              {"\"猫\",\\.png", "\"猫\",\\.png"},
                              {"two\nlines\x1b.png", "two\\x0alines\\x1b.png"}};
  for (const auto& [name, shown] : names_and_shown) {
    folder.write(name, red);
    EXPECT_THAT(run(fmt::format("infer m.onnx -- '{}'", name)).out,
                StartsWith(shown + "  (cpu)\n"));
    EXPECT_EQ(parse_json(run(fmt::format("infer --json m.onnx -- '{}'", name)).out).at("file"),
              name);
  }
  folder.write("latin/caf\xE9.png", red);
  folder.write("latin/caf\xE8.png", red);
  folder.write(R"(latin/caf\xe8.png)", red);
  EXPECT_THAT(verdicts("infer m.onnx latin"),
              ElementsAre(R"(latin/caf\x5cxe8.png red)", R"(latin/caf\xe8.png red)",
                          R"(latin/caf\xe9.png red)"));
}

TEST_F(Command, PrintsCsvThatASpreadsheetDoesNotCompute) {
  folder.write("labels.json", R"(["=1+1", " @a, \"b\"", "c;\nd"])");
  folder.write("d/caf\xE9 au lait.png", red);
  folder.write("-2+3.png", "");
  const Outcome outcome = run("infer m.onnx --csv --labels labels.json -- d -2+3.png", 1);
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(
      lines_of(outcome.out),
      ElementsAre("file,rank,index,label,score,device,error,message",
                  MatchesRegex("d/caf.xe9 au lait.png,1,0,'=1\\+1,0\\.57611[0-9]{2,3},cpu,,"),
                  StartsWith("d/caf\\xe9 au lait.png,2,1,\"' @a, \"\"b\"\"\",0.21194"),
                  "d/caf\\xe9 au lait.png,3,2,\"c;", StartsWith("d\",0.21194"),
                  "'-2+3.png,,,,,,bad_image,'-2+3.png: not a picture: the file is empty"));
  expect_refusals({{"infer m.onnx red.png --csv --json", "excludes"}});
}

TEST_F(Command, InspectSavesWhatTheNetworkSees) {
  run("infer inspect m.onnx red.png --save-input seen.png --preset yolo --channels bgr --std 2");
  Picture seen = flat(8, 8, {114, 114, 114});
  seen.fill({0, 1, 8, 6}, {255, 0, 0});
  EXPECT_EQ(bytes_of(decoded(run("cat seen.png").out)), bytes_of(seen));

  run("infer inspect m.onnx red.png --save-input seen.npy --scale 2");
  const Tensor tensor = Tensor::load(folder.path() / "seen.npy");
  EXPECT_EQ(tensor.shape(), (Shape{1, 3, 8, 8}));
  EXPECT_EQ(tensor.values<float>()[0], 510);
  expect_refusals({{"infer inspect m.onnx red.png", "--save-input"},
                   {"infer inspect m.onnx --save-input a.png", "IMAGE"},
                   {"infer inspect m.onnx red.png --save-input a.jpg", ".png or .npy"},
                   {"infer inspect m.onnx red.png --save-input ./red.png", "is an input"},
                   {"infer inspect m.onnx red.png --save-input none/a.png", "cannot write"},
                   {"infer inspect m.onnx a.npy --save-input a.png", "a.npy: not a JPEG"},
                   {"infer inspect pair.onnx red.png --save-input a.png", "a classifier has one"},
                   {"infer m.onnx red.png --preset tim", "one of timm, torchvision"}});
}

TEST_F(Command, FlagsAndVariablesSetTheLimitsOfPictures) {
  const std::string size = std::to_string(red.size());
  const std::string less = std::to_string(red.size() - 1);
  EXPECT_THAT(verdicts("infer m.onnx red.png - <red.png --max-frames 1 --max-file-size " + size),
              ElementsAre("red.png red", "- red"));
  expect_refusals({{"infer m.onnx red.png --max-file-size " + less, less + " bytes"},
                   {"INFER_MAX_FILE_SIZE=" + less + " infer m.onnx - <red.png", less + " bytes"},
                   {"cat red.png /dev/zero | infer m.onnx - --max-file-size 1MB", "1000000 bytes"}},
                  1);
  expect_refusals({{"INFER_MAX_FRAMES=0 infer m.onnx red.png", "the frame limit cannot be 0"},
                   {"infer m.onnx red.png --max-nodes -1", "--max-nodes must be from 0"},
                   {"INFER_MAX_ARENA_MEMORY=lots infer bench m.onnx", "INFER_MAX_ARENA_MEMORY"}});
}

TEST_F(Command, FlagsSetLabelsAndPreprocessing) {
  folder.write("free.onnx", colour_model({}, {-1, 3, -1, -1}).bytes());
  folder.write("labels.txt", "x\ny\nz\n");
  EXPECT_THAT(verdicts("infer m.onnx red.png --labels labels.txt --channels bgr"),
              ElementsAre("red.png z"));
  const Json json = json_from(
      "infer inspect free.onnx --size 10x20 --resize 30 --fit stretch --filter box --scale 1 "
      "--mean -1,2,3 --std 4 --crop-rounding down");
  EXPECT_EQ(json.at("classifier").at("preprocessing"),
            "stretch to 30x30 (box), crop 10x20, RGB 0..255, mean -1,2,3, std 4,4,4");
  EXPECT_THAT(lines_of(run("infer free.onnx red.png blue.jpg --threads 2").err),
              ElementsAre(StartsWith("infer: free.onnx: no preprocessing found")));
  EXPECT_EQ(run("infer free.onnx red.png -q").err, "");
}

TEST_F(Command, VariablesStandInForFlags) {
  EXPECT_EQ(json_from("INFER_THREADS=3 infer bench m.onnx").at("threads"), 3);
  EXPECT_EQ(json_from("INFER_THREADS=x infer bench m.onnx --threads 2").at("threads"), 2);
  EXPECT_EQ(json_from("CUDA_VISIBLE_DEVICES= INFER_DEVICE= INFER_THREADS= infer m.onnx red.png")
                .at("device"),
            "cpu");
  EXPECT_THAT(verdicts("INFER_MAX_PIXELS=19 infer m.onnx red.png", 1),
              ElementsAre("red.png limit_exceeded"));
  const Json eigen = json_from("INFER_KERNELS=eigen infer inspect m.onnx");
  EXPECT_EQ(eigen, json_from("infer inspect m.onnx --kernels eigen"));
  expect_refusals({{"INFER_THREADS=many infer m.onnx red.png", "INFER_THREADS"},
                   {"INFER_THREADS=2 infer m.onnx red.png --threads many", "--threads"},
                   {"INFER_THREADS=-1 infer m.onnx red.png", "threads must be from 0"},
                   {"INFER_KERNELS=fast infer m.onnx red.png", "INFER_KERNELS must be one of"},
                   {"INFER_WAIT_FOR_GPU=maybe infer m.onnx red.png", "INFER_WAIT_FOR_GPU must be"},
                   {"INFER_MAX_PIXELS=1M infer m.onnx red.png", "INFER_MAX_PIXELS"},
                   {"INFER_MAX_PIXELS=0 infer m.onnx red.png", "the pixel limit cannot be 0"},
                   {"INFER_DEVICE=gpu infer m.onnx red.png", "not 'gpu'"}});
}

TEST_F(Command, AnUnavailableDeviceIsStatus3) {
  expect_refusals({{"infer m.onnx red.png --device cuda:99", "cuda:99 is unavailable"},
                   {"INFER_DEVICE=cuda:99 infer bench m.onnx", "cuda:99 is unavailable"}},
                  3);
}

TEST_F(Command, BadUsageGetsOneLine) {
  folder.write("two.txt", "cat\ndog\n");
  expect_refusals({{"infer m.onnx", "IMAGE is required"},
                   {"infer m.onnx red.png --jsno", "--jsno"},
                   {"infer m.onnx red.png --top -1", "--top"},
                   {"infer m.onnx red.png --mean 1,2", "must be one number or three"},
                   {"infer m.onnx red.png --size 8x", "must be a size"},
                   {"infer m.onnx red.png --size ''", "must be a size"},
                   {"infer m.onnx red.png --std 1,,1", "must be one number or three"},
                   {"infer m.onnx red.png --size 9", "the model fixes it at 8x8"},
                   {"infer m.onnx red.png --csv --json", "--csv excludes --json"},
                   {"infer m.onnx - -", "only once"},
                   {"infer m.onnx red.png --labels gone.txt", "gone.txt: cannot open"},
                   {"infer m.onnx red.png --labels two.txt", "2 labels do not fit the model's 3"},
                   {"infer pair.onnx red.png", "a classifier has one"},
                   {"infer m.onnx red.png >&-", "cannot write"},
                   {"infer bench m.onnx --runs 0", "--runs"},
                   {"infer bench m.onnx --shape 1x3x", "not a shape"},
                   {"infer bench m.onnx --shape 1x3x", "is not a shape"}});
}

TEST_F(Command, ABadModelGetsOneLine) {
  const std::string whole = colour_model().bytes();
  folder.write("empty.onnx", "");
  folder.write("cut.onnx", whole.substr(0, whole.size() / 2));
  folder.write("lfs.onnx", "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n");
  folder.write("page.onnx", "<!DOCTYPE html>\n<html></html>\n");
  ModelBuilder external;
  external.output(external.node("Add", {external.input({1}), external.weights({1})}));
  auto& weights = *external.proto().mutable_graph()->mutable_initializer(0);
  weights.clear_raw_data();
  weights.set_data_location(onnx::TensorProto::EXTERNAL);
  auto& location = *weights.add_external_data();
  location.set_key("location");
  location.set_value("weights.bin");
  folder.write("external.onnx", external.bytes());

  const Pairs models{{"gone.onnx", "gone.onnx: cannot open: No such file"},
                     {"empty.onnx", "the file is empty"},
                     {"cut.onnx", "truncated"},
                     {"lfs.onnx", "Git LFS pointer"},
                     {"page.onnx", "HTML page"},
                     {"red.png", "red.png: not an ONNX model"},
                     {".", "it holds several models"},
                     {"external.onnx", "weights.bin: cannot open"}};
  for (const auto& [model, cause] : models) {
    expect_refusals({{fmt::format("infer {} red.png --json", model), cause},
                     {fmt::format("infer inspect {}", model), cause}});
  }
}

TEST_F(Command, UnsupportedNodesAreAllListed) {
  folder.write("odd.onnx", colour_model({"Foo", "Bar"}).bytes());
  expect_refusals({{"infer odd.onnx red.png", "Foo_2"}, {"infer bench odd.onnx", "Bar_3"}});
  EXPECT_EQ(json_from("infer inspect odd.onnx", 2).at("unsupported").size(), 2U);
  EXPECT_THAT(run("infer inspect odd.onnx", 2).out, HasSubstr("Unsupported nodes\n  Foo  Foo_2"));
}

TEST_F(Command, RunTakesInputsInOrderOrByName) {
  const auto output = [&](const char* name) {
    const Tensor tensor = Tensor::load(folder.path() / "new/out" / name);
    return std::vector(tensor.values<float>().begin(), tensor.values<float>().end());
  };
  fs::copy(folder.path() / "b.npy", folder.path() / "n=1.npy");
  for (const char* inputs :
       {"a.npy b.npy", "x1=b.npy x0=a.npy", "x1=b.npy a.npy", "a.npy n=1.npy"}) {
    fs::remove_all(folder.path() / "new");
    const Json json = json_from(fmt::format("infer run pair.onnx {} --output-dir new/out", inputs));
    EXPECT_THAT(output("output_0.npy"), ElementsAre(4, 5)) << inputs;
    EXPECT_THAT(output("output_1.npy"), ElementsAre(6, 9)) << inputs;
    EXPECT_EQ(json.at("outputs").at(1), parse_json(R"({"name": "Add_1", "type": "float32",
        "shape": [1, 2], "file": "new/out/output_1.npy"})"));
  }
  expect_refusals({{"infer run pair.onnx a.npy b.npy", "--output-dir is required"},
                   {"infer run pair.onnx a.npy --output-dir o", "no file is given for input 'x1'"},
                   {"infer run pair.onnx a.npy y=b.npy --output-dir o", "takes 'x0', 'x1'"},
                   {"infer run pair.onnx x0=a.npy x0=b.npy --output-dir o", "given twice"},
                   {"infer run pair.onnx a.npy red.png --output-dir o", "red.png: "},
                   {"infer run pair.onnx a.npy b.npy --output-dir a.npy", "cannot create"},
                   {"infer run m.onnx a.npy --output-dir o", "not float32[1, 2]"}});
}

TEST_F(Command, InspectShowsTheModelAndItsPlan) {
  const Json json = json_from("infer inspect m.onnx --batch 2");
  EXPECT_EQ(json.at("inputs").dump(), R"([{"name":"x0","shape":[-1,3,8,8],"type":"float32"}])");
  EXPECT_EQ(json.at("classifier").at("labels").dump(), R"(["red","green","blue"])");
  EXPECT_EQ(json.at("plan").at("output_shapes").dump(), "[[2,3]]");
  const std::string text = run("infer inspect m.onnx").out;
  for (const char* part : {"x0  float32  ?x3x8x8", "stretch to 8x8", "3 classes, from the model's",
                           "Steps on cpu for 1x3x8x8", "GlobalAveragePool", "arena"}) {
    EXPECT_THAT(text, HasSubstr(part));
  }
  const Json pair = json_from("infer inspect pair.onnx --shape x1=5x2");
  EXPECT_TRUE(pair.contains("classifier_error"));
  EXPECT_EQ(pair.at("plan").at("input_shapes").dump(), "[[1,2],[5,2]]");
}

TEST_F(Command, InspectShowsThePrecisionThatWillRun) {
  folder.write("layer.onnx", precision_model().bytes());
  const auto type = [&](const std::string& line) {
    return json_from(line + " --device cpu")
        .at("plan")
        .at("steps")
        .at(0)
        .at("type")
        .get<std::string>();
  };
  const std::string fast = host_has_int16() ? "int16" : "fp32";
  ModelBuilder patches;
  patches.output(patches.node(
      "Flatten",
      {patches.node("Conv", {patches.input({1, 3, 16, 16}), patches.weights({64, 3, 16, 16})})}));
  folder.write("pictures.onnx", patches.bytes());
  EXPECT_THAT(run("infer inspect pictures.onnx").out, HasSubstr(" " + fast + " "));
  EXPECT_THAT(run("infer inspect pictures.onnx --precision fp32").out,
              testing::Not(HasSubstr("int16")));
  EXPECT_EQ(type("infer inspect layer.onnx"), "fp32");
  EXPECT_EQ(type("infer inspect layer.onnx --precision fast"), fast);
  EXPECT_EQ(type("INFER_PRECISION=fast infer inspect layer.onnx"), fast);
  EXPECT_THAT(run("infer inspect layer.onnx --device cpu --precision fast").out,
              HasSubstr(" " + fast + " "));
}

TEST_F(Command, BenchReportsItsTimes) {
  const Json json = json_from("infer bench m.onnx --runs 3 --batch 2 --threads 1 --profile");
  EXPECT_EQ(json.at("device"), "cpu");
  EXPECT_EQ(json.at("threads"), 1);
  EXPECT_EQ(json.at("runs"), 3);
  EXPECT_EQ(json.at("input_shapes").dump(), "[[2,3,8,8]]");
  EXPECT_LE(json.at("min_ms"), json.at("median_ms"));
  EXPECT_LE(json.at("median_ms"), json.at("max_ms"));
  EXPECT_TRUE(json.at("steps").at(0).at("ms").is_number());
  EXPECT_GT(json.at("peak_gflops"), 0);
  EXPECT_THAT(run("infer bench pair.onnx --profile").out,
              AllOf(HasSubstr("Sub_0"), HasSubstr("% of peak"), HasSubstr("runs: 50)\n  median ")));
}

TEST_F(Command, BenchTracesItsStepsEndToEnd) {
  const Json events = parse_json(run("infer bench pair.onnx --shape x0=99999x2 --runs 1 --trace "
                                     "t.json >/dev/null && cat t.json")
                                     .out)
                          .at("traceEvents");
  ASSERT_EQ(events.size(), 2);
  EXPECT_EQ(events[0].at("args").at("name"), "Sub_0");
  EXPECT_EQ(events[1].at("name"), "Add");
  EXPECT_EQ(events[1].at("ts"), events[0].at("dur"));
  expect_refusals({{"infer bench pair.onnx --trace none/t.json", "none/t.json: cannot write"}});
}

TEST_F(Command, EveryCommandHasHelp) {
  for (const auto& [command, flag] : Pairs{{"infer", "--labels"},
                                           {"infer run", "--output-dir"},
                                           {"infer inspect", "--shape"},
                                           {"infer bench", "--profile"}}) {
    const Outcome outcome = run(command + " --help");
    EXPECT_THAT(outcome.out, AllOf(HasSubstr(command + " [OPTIONS] MODEL"), HasSubstr(flag),
                                   HasSubstr("INFER_THREADS")));
    EXPECT_EQ(outcome.err, "");
    EXPECT_THAT(run(command + " --version").out, MatchesRegex("infer [0-9.]+\n"));
  }
  EXPECT_EQ(run("infer", 2).err, run("infer --help").out);
}

}  // namespace
}  // namespace infer::test
