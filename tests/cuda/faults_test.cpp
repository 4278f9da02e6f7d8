// The real program, on a simulated GPU and on installations that are broken in each known way.
#include <gmock/gmock.h>

#include "base/file.h"
#include "base/json.h"
#include "support/colour_model.h"
#include "support/command.h"
#include "support/pictures.h"
#include "support/scratch_folder.h"

namespace infer::test {
namespace {

namespace fs = std::filesystem;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

const std::string hiding = "LD_AUDIT=" SIMULATOR_FOLDER "/libhide_library.so HIDDEN_LIBRARY=";

class GpuCommand : public testing::Test {
 protected:
  GpuCommand() {
    ModelBuilder model;
    const std::string x =
        model.node("Conv", {model.input({-1, 3, 8, 8}), model.weights({3, 3, 3, 3})});
    model.output(model.node("Flatten", {model.node("GlobalAveragePool", {x})}));
    model.metadata("infer", colour_metadata);
    folder.write("m.onnx", model.bytes());
    folder.write("a.png", png_file(noise(9, 9)));
    expected_ = parse_json(run_shell(folder.path(), "infer m.onnx a.png --json").out);
  }

  /// `line` may start with variables, and calls the program as $infer.
  Outcome run(const std::string& line, int status = 0) {
    Outcome outcome =
        run_shell(folder.path(),
                  "export INFER_DEVICE=auto INFER_WAIT_FOR_GPU=1 INFER_CACHE_DIR=cache "
                  "LD_LIBRARY_PATH=" SIMULATOR_FOLDER
                  " ASAN_OPTIONS=verify_asan_link_order=0:handle_sigbus=0; infer='env "
                  "LD_PRELOAD=libcuda.so.1 infer'; " +
                      line);
    EXPECT_EQ(outcome.status, status) << line << "\n" << outcome.err;
    return outcome;
  }

  /// Ours and the simulator's, which reports leaks. cuDNN complains of the simulated driver too.
  static std::vector<std::string> messages(const Outcome& outcome) {
    std::vector<std::string> lines = lines_of(outcome.err);
    std::erase_if(lines,
                  [](const auto& line) { return line.starts_with("Could not load symbol"); });
    return lines;
  }

  /// Expects the right scores, and returns the line.
  Json checked(const std::string& line) {
    Json json = parse_json(line);
    for (std::size_t i = 0; i < 3; ++i) {
      EXPECT_NEAR(json.at("predictions").at(i).at("score"), expected_["predictions"][i]["score"],
                  1e-6);
    }
    return json;
  }

  void expect_gpu(const std::string& setting, const std::string& device = "cuda:0") {
    const Outcome outcome = run(setting + " $infer m.onnx a.png --json");
    EXPECT_EQ(checked(outcome.out).at("device"), device) << outcome.out;
    EXPECT_THAT(messages(outcome), IsEmpty());
  }

  void expect_fallback(const std::string& setting, const std::string& link,
                       const std::string& reason) {
    SCOPED_TRACE(setting);
    run("rm -f $(grep -ls '^failed probe' cache/*)");  // No file tells of the simulator's settings.
    const Outcome outcome = run(setting + " $infer m.onnx a.png --json");
    const Json json = checked(outcome.out);
    const std::string given = json.value("fallback_reason", "");
    EXPECT_EQ(json.at("device"), "cpu");
    EXPECT_THAT(given, ContainsRegex(reason));
    EXPECT_THAT(messages(outcome), ElementsAre("infer: running on the CPU: " + given));

    const Outcome demanded = run(setting + " $infer m.onnx a.png --device cuda", 3);
    EXPECT_EQ(demanded.out, "");
    EXPECT_THAT(messages(demanded), ElementsAre("infer: error: cuda is unavailable: " + given));

    const Json broken = parse_json(run(setting + " $infer doctor --json").out).at("broken");
    EXPECT_EQ(broken.at("name"), link);
    EXPECT_EQ(broken.at("reason"), given);
    EXPECT_NE(broken.at("cure"), "");
  }

  /// Links to the installed cuDNN, laid out as NVIDIA's Python package is.
  fs::path package_of_links() {
    fs::path package = folder.path() / "site-packages/nvidia/cudnn/lib";
    fs::create_directories(package);
    for (const auto& entry : fs::directory_iterator(CUDNN_FOLDER)) {
      const fs::path name = entry.path().filename();
      if (name.string().starts_with("libcudnn")) fs::create_symlink(entry.path(), package / name);
    }
    return package;
  }

  void truncate(const fs::path& link) {
    const std::string head = InputFile(link).read(65536);
    fs::remove(link);
    folder.write(link, head);
  }

  ScratchFolder folder;

 private:
  Json expected_;
};

TEST_F(GpuCommand, AHostWithoutADriverSaysSoOnlyInTheJson) {
  const std::string setting = hiding + "libcuda.so";
  const Outcome outcome =
      run(setting +
          " LD_DEBUG=files LD_DEBUG_OUTPUT=loaded infer m.onnx a.png --json --decoders in_process");
  EXPECT_THAT(checked(outcome.out).at("fallback_reason"),
              HasSubstr("no NVIDIA driver is installed"));
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(run("ls loaded.* | wc -l; grep -cE 'cudart|cublas|cudnn' loaded.* || true").out,
            "1\n0\n")
      << "no child process, and no library";
  EXPECT_THAT(run(setting + " infer m.onnx a.png --device cuda", 3).err,
              HasSubstr("no NVIDIA driver"));
  EXPECT_THAT(run(setting + " infer doctor --device cuda", 3).out, HasSubstr("link is 'driver'"));
}

TEST_F(GpuCommand, ABrokenDriverOrNoUsableDevice) {
  expect_fallback("SIMULATED_GPU=driver=11080", "driver", "driver version is insufficient.* 11.8,");
  expect_fallback("SIMULATED_GPU=cuInit=803", "driver", "unsupported display driver");
  expect_fallback("SIMULATED_GPU=cuInit=abort", "driver", "crashed .Abort.*this library gives up");
  expect_fallback("SIMULATED_GPU=cuInit=hang INFER_GPU_TIMEOUT=1", "driver", "hung for 1000 ms");
  expect_fallback("SIMULATED_GPU=free=", "devices", "no CUDA-capable device is detected");
  expect_fallback("SIMULATED_GPU=architecture=52", "devices", "too old: it is sm_52");
  EXPECT_THAT(run("$infer m.onnx a.png --device cuda:1", 3).err, HasSubstr("no such GPU"));

  folder.write("cut/libcuda.so.1", InputFile(SIMULATOR_FOLDER "/libcuda.so.1").read(8192));
  expect_fallback("infer=infer; LD_LIBRARY_PATH=cut", "driver", "crashed .Bus error|libcuda.so.1");
}

TEST_F(GpuCommand, AnUnknownErrorMayPassAndDoctorNamesItsCure) {
  expect_fallback("SIMULATED_GPU=cuInit=999", "driver", "unknown error .error 999");
  EXPECT_THAT(run("SIMULATED_GPU=cuInit=999 $infer doctor").out, HasSubstr("nvidia_uvm"));
  run("SIMULATED_GPU=cuInit=999 $infer m.onnx a.png");
  expect_gpu("");  // A lasting failure would have been remembered.
}

TEST_F(GpuCommand, AMissingLibrary) {
  expect_fallback(hiding + "libcublasLt", "cuBLAS",
                  "libcublasLt.so.*cannot open shared object file");
  expect_fallback(hiding + "libcudnn.so", "cuDNN", "libcudnn.so.9: cannot open shared object file");
  expect_fallback(hiding + "libcudnn_graph", "cuDNN", "crashed .Abort");
  expect_fallback(hiding + "libcudnn_engines_pre", "convolution", "SUBLIBRARY_LOADING_FAILED");
  expect_fallback(hiding + "libinfer_cuda", "module", "libinfer_cuda.so: cannot open");
  run("infer cache clear");
  expect_gpu(hiding + "libcudart");
}

TEST_F(GpuCommand, ACudnnOfAnotherVersion) {
  const fs::path package = package_of_links();
  fs::remove(package / "libcudnn.so.9");
  fs::create_symlink(SIMULATOR_FOLDER "/libother_cudnn.so", package / "libcudnn.so.9");
  expect_fallback("INFER_CUDA_PATH=site-packages", "cuDNN", "is for CUDA 11, and infer needs");
  expect_fallback("SIMULATED_GPU=cudnnCreate=1002", "handles", "SUBLIBRARY_VERSION_MISMATCH");
}

TEST_F(GpuCommand, ASuccessIsRememberedUntilALibraryChanges) {
  const std::string setting = "INFER_CUDA_PATH=elsewhere:site-packages";
  const fs::path package = package_of_links();
  const std::string probed = "passed their check";
  EXPECT_THAT(run(setting + " $infer m.onnx a.png -v").err, HasSubstr(probed));
  EXPECT_THAT(run(setting + " $infer m.onnx a.png -v").err, testing::Not(HasSubstr(probed)));
  EXPECT_THAT(run(setting + " $infer doctor").out,
              HasSubstr("nvidia/cudnn/lib/libcudnn_heuristic"));

  truncate(package / "libcudnn_engines_precompiled.so.9");
  expect_fallback(setting, "convolution", "crashed .Bus error|SUBLIBRARY_LOADING_FAILED");
  run(setting + " infer inspect m.onnx --gpu-profile " INFER_PROFILES "/h100.json", 3);
  truncate(package / "libcudnn.so.9");
  expect_fallback(setting, "cuDNN", "crashed .Bus error|libcudnn.so.9");
}

TEST_F(GpuCommand, OnePictureOrTensorDoesNotWaitForTheGpuUnlessItIsDemanded) {
  const std::string setting = "unset INFER_WAIT_FOR_GPU; SIMULATED_GPU=cuInit=abort";
  const Outcome outcome = run(setting + " $infer m.onnx a.png --json");
  EXPECT_THAT(checked(outcome.out).at("fallback_reason"), HasSubstr("longer to start"));
  EXPECT_EQ(outcome.err, "");
  run("infer inspect m.onnx a.png --save-input a.npy --device cpu");
  EXPECT_THAT(run(setting + " $infer run m.onnx a.npy --output-dir out --json").out,
              HasSubstr("longer to start"));
  EXPECT_FALSE(fs::exists(folder.path() / "cache"));
  expect_gpu("unset INFER_WAIT_FOR_GPU; INFER_DEVICE=cuda");
}

TEST_F(GpuCommand, TheEndOfALongerJobDoesNotWaitForTheStartEither) {
  // The second picture comes when a start is due. Waiting for it would last a day.
  const Outcome outcome = run(
      "unset INFER_WAIT_FOR_GPU; mkfifo late; (sleep 2; cat a.png >late) & "
      "SIMULATED_GPU=cuInit=hang $infer m.onnx a.png late --json --threads 1 --gpu-timeout 86400");
  EXPECT_EQ(checked(lines_of(outcome.out).at(1)).at("device"), "cpu");
}

TEST_F(GpuCommand, AFailureIsRememberedUntilALibraryChangesOrSomeoneAsks) {
  const fs::path package = package_of_links();
  const auto device = [&](const std::string& settings, const std::string& flags = "") {
    const std::string start = "INFER_CUDA_PATH=site-packages SIMULATED_GPU=" + settings;
    return checked(run(start + " $infer m.onnx a.png --json " + flags).out).at("device");
  };
  const std::vector<std::function<void()>> cures{
      [&] { folder.write(package / "libcudnn_other.so.9", "new"); },
      [&] { folder.write(package / "libcudnn_other.so.9", "rewritten in place"); },
      [&] { run("INFER_CUDA_PATH=site-packages $infer doctor"); },
      [&] { EXPECT_EQ(device("", "--device cuda"), "cuda:0"); }};
  for (const auto& cure : cures) {
    run("infer cache clear");
    EXPECT_EQ(device("cuInit=803"), "cpu");
    EXPECT_EQ(device(""), "cpu");
    cure();
    EXPECT_EQ(device(""), "cuda:0");
  }
}

TEST_F(GpuCommand, ASilenceIsRememberedOnlyWhenItRepeats) {
  const std::string line = "SIMULATED_GPU=cuInit=hang $infer m.onnx a.png -v --gpu-timeout ";
  const auto remembered = HasSubstr("failed its last check");
  EXPECT_THAT(run(line + "0.1").err, testing::Not(remembered));
  EXPECT_THAT(run(line + "0.1").err, testing::Not(remembered));
  EXPECT_THAT(run(line + "0.1").err, remembered);
  EXPECT_THAT(run(line + "0.2").err, testing::Not(remembered));
}

TEST_F(GpuCommand, HandlesOrAConvolutionThatFail) {
  expect_fallback("SIMULATED_GPU=cuDevicePrimaryCtxRetain=46", "handles", "busy or unavailable");
  expect_fallback("SIMULATED_GPU=cudnnCreate=4000", "handles",
                  "cannot create the cuDNN handle: CUDNN_STATUS_INTERNAL_ERROR");
  expect_fallback("SIMULATED_GPU=cublasLtCreate=1", "handles", "CUBLAS_STATUS_NOT_INITIALIZED");
  expect_fallback("SIMULATED_GPU=free=0.001", "convolution", "out of memory");
  expect_fallback("SIMULATED_GPU=engines=0", "convolution", "no convolution engine");
  expect_fallback("SIMULATED_GPU=error=1", "convolution", "wrong result");
  expect_fallback("SIMULATED_GPU=cuLaunchKernel=209", "convolution", "no kernel image");
}

TEST_F(GpuCommand, EachPictureSaysWhereItRanWhenTheGpuDiesOrHangsMidway) {
  expect_gpu("");
  const std::string three = " $infer m.onnx a.png a.png a.png --json --threads 1";
  // The first launch is the comparison with the CPU.
  const std::string dying = "SIMULATED_GPU=cuGraphLaunch=700@3";
  const Outcome outcome = run(dying + three);
  std::vector<std::string> devices;
  for (const std::string& line : lines_of(outcome.out))
    devices.push_back(checked(line).at("device"));
  EXPECT_THAT(devices, ElementsAre("cuda:0", "cpu", "cpu"));
  EXPECT_THAT(messages(outcome), ElementsAre(HasSubstr("an illegal memory access")));
  EXPECT_THAT(run(dying + three + " --device cuda", 3).out,
              HasSubstr(R"("code":"device_unavailable")"));

  const Outcome hung = run("SIMULATED_GPU=cuEventQuery=600@6+ INFER_GPU_TIMEOUT=0.2" + three);
  EXPECT_THAT(checked(lines_of(hung.out).at(2)).at("fallback_reason"), HasSubstr("the GPU hung"));
}

TEST_F(GpuCommand, PicksTheGpuWithTheMostFreeMemoryAndDoctorSaysWhoHoldsTheRest) {
  const std::string setting = "SIMULATED_GPU=free=512:4096:1024";
  expect_gpu(setting, "cuda:1");
  expect_gpu(setting + " INFER_DEVICE=cuda:2", "cuda:2");
  const std::string report = run(setting + " $infer doctor").out;
  EXPECT_THAT(report, HasSubstr("cuda:0: process 4242 (train.py) holds 7680.0 MiB"));
  EXPECT_THAT(report, HasSubstr("The GPU works."));
}

TEST_F(GpuCommand, ADamagedCacheOrAKilledWriterCostsOnlyTime) {
  run("SIMULATED_GPU=rename=kill@2 $infer m.onnx a.png", 128 + 9);
  EXPECT_THAT(run("infer cache list").out, HasSubstr("ignored: an unfinished write"));
  for (const char* damage :
       {":", ": >$f", "truncate -s -3 $f", "echo '{}' >$f", "rm $f; mkfifo $f"}) {
    SCOPED_TRACE(damage);
    run(fmt::format("for f in cache/*.infer-cache; do {}; done", damage));
    expect_gpu("");
    EXPECT_THAT(run("$infer m.onnx a.png -v").err,
                HasSubstr("1 from the cache, 0 searched, 0 cand"));
  }
  EXPECT_EQ(parse_json(run("infer cache list --json").out).at("entries").size(), 4U);
  EXPECT_EQ(run("infer cache clear; ls cache").out, "entries removed: 4\n");
}

TEST_F(GpuCommand, ProcessesShareACacheAndOneThatCannotBeWrittenIsAWarning) {
  const Outcome racing = run("for i in 1 2 3 4; do $infer m.onnx a.png --json & done; wait");
  for (const std::string& line : lines_of(racing.out))
    EXPECT_EQ(checked(line).at("device"), "cuda:0");
  EXPECT_THAT(run("infer cache list").out, testing::EndsWith("entries: 3\n"));

  // A limit on the size of files stands in for a full disk.
  for (const char* setting :
       {"INFER_CACHE_DIR=a.png/cache", "trap '' XFSZ; ulimit -f 0; INFER_CACHE_DIR=full"}) {
    const Outcome outcome = run(
        fmt::format("({} $infer m.onnx a.png --json --decoders in_process 2>&1) | cat", setting));
    EXPECT_THAT(messages({0, "", outcome.out}),
                ElementsAre(ContainsRegex("^infer: the next start will be slower: the cache in"),
                            HasSubstr(R"("device":"cuda:0")")));
  }
  EXPECT_EQ(run("ls full").out, "");
  EXPECT_THAT(run("$infer doctor --cache-dir a.png/cache").out, ContainsRegex("warning +cache"));
}

TEST_F(GpuCommand, InspectShowsThePlanForAProfileWithinTheLimitsGiven) {
  ModelBuilder wide;
  wide.output(wide.node("Conv", {wide.input({-1, 64, 56, 56}), wide.weights({64, 64, 3, 3})}));
  folder.write("wide.onnx", wide.bytes());
  const std::string line =
      "infer inspect wide.onnx --batch 4 --gpu-profile " INFER_PROFILES "/h100.json ";
  const auto workspace = [&](const std::string& flags) {
    return parse_json(run(line + "--json " + flags).out)
        .at("plan")
        .at("workspace_bytes")
        .get<int>();
  };
  EXPECT_GT(workspace("--workspace-limit 1.5GiB"), 1000);
  EXPECT_EQ(workspace("--workspace-limit '1 kB'"), 0);
  EXPECT_THAT(run(line).out, ContainsRegex("Steps on cuda.*cudnn.fused [0-9]+.*workspace"));
  EXPECT_THAT(run(line + "--gpu-memory-limit 1K", 3).err, HasSubstr("past the GPU memory limit"));
  EXPECT_THAT(run(line + "--workspace-limit -1", 2).err, HasSubstr("must be a size"));
}

}  // namespace
}  // namespace infer::test
