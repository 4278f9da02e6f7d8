// A fixture for the library on the simulated GPU, which this program links.
#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <thread>

#include "engine/session/backoff.h"
#include "infer/infer.h"
#include "support/harness.h"
#include "support/scratch_folder.h"
#include "support/simulated_gpu/machine.h"

namespace infer::test {

/// An input of the small network that is copied to the GPU. Kernels read a smaller one in place.
inline const Shape uploaded_shape{1, 16, 130, 130};

class Simulation : public testing::Test {
 protected:
  Simulation() {
    setenv("LD_PRELOAD", SIMULATOR_FOLDER "/libcuda.so.1", 1);  // For the probe.
    setenv("ASAN_OPTIONS", "verify_asan_link_order=0", 1);
    gpu.configure("");
  }

  ~Simulation() override {
    unsetenv("LD_PRELOAD");
    EXPECT_EQ(gpu.live_objects(), 0U);
    EXPECT_EQ(simulated::Machine::current_gpu(), -1) << "the thread's own context must return";
  }

  static void outwait_the_first_delay() { std::this_thread::sleep_for(Backoff::first_delay); }

  /// cuDNN with a workspace, a depthwise kernel, a 1x1 convolution, a pool and cuBLAS.
  static ModelBuilder small_network() {
    ModelBuilder model;
    const auto conv = [&](const std::string& x, const Shape& filter, int64_t groups) {
      return model.node("Conv", {x, model.weights(filter, -0.2F, 0.2F), model.weights({filter[0]})},
                        {{"auto_pad", "SAME_UPPER"}, {"group", groups}});
    };
    std::string x = model.node("Relu", {conv(model.input({-1, 16, -1, -1}), {32, 16, 3, 3}, 1)});
    x = model.node("GlobalAveragePool", {conv(conv(x, {32, 1, 3, 3}, 32), {8, 32, 1, 1}, 1)});
    model.output(model.node("MatMul", {model.node("Flatten", {x}), model.weights({8, 5})}));
    return model;
  }

  Model load(const std::filesystem::path& file, Options options) {
    options.cache_dir = folder.path() / "cache";
    options.log = [this](LogLevel level, std::string_view message) {
      const std::scoped_lock lock(log_mutex_);
      (level == LogLevel::notice ? notices : debug).emplace_back(message);
    };
    return Model::load(file, options);
  }
  Model load(const Options& options = {}) { return load(small_file_, options); }

  /// Runs the small network on a seeded input, expects the CPU's answer, and says where it ran.
  Placement answer(Session& session, const Shape& shape = {1, 16, 12, 12}, unsigned seed = 0) {
    std::mt19937 random(seed);
    std::vector inputs{random_tensor(shape, random)};
    // Pools make much the same of any noise, so each picture gets a level of its own.
    const std::span values = inputs[0].mutable_values<float>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t picture = i * shape[0] / values.size();
      values[i] += static_cast<float>(picture + seed % 7) / 4;
    }
    EXPECT_TRUE(are_close(session.run(inputs), Session(on_cpu_).run(inputs), 1e-5));
    return session.placement();
  }
  Placement answer(const Model& model, const Shape& shape = {1, 16, 12, 12}) {
    Session session(model);
    return answer(session, shape);
  }

  simulated::Machine& gpu = simulated::Machine::get();
  ScratchFolder folder;
  std::vector<std::string> notices;
  std::vector<std::string> debug;

 private:
  std::mutex log_mutex_;
  std::filesystem::path small_file_ = folder.write("small.onnx", small_network().bytes());
  Model on_cpu_ = Model::load(small_file_, {.device = "cpu", .threads = 1});
};

inline auto on_gpu() { return testing::FieldsAre("cuda:0", ""); }

inline auto on_cpu(const std::string& reason) {
  return testing::FieldsAre("cpu", testing::ContainsRegex(reason));
}

}  // namespace infer::test
