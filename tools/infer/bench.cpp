// infer bench MODEL
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <random>

#include "arguments.h"
#include "frontend/terminal.h"
#include "input_shapes.h"
#include "outputs.h"
#include "peak.h"
#include "report.h"

namespace infer::cli {
namespace {

constexpr int warm_up_runs = 3;

std::vector<Tensor> random_inputs(const Model& model, const std::vector<Shape>& shapes) {
  std::minstd_rand random;
  std::uniform_real_distribution<float> uniform(-1, 1);
  std::vector<Tensor> inputs;
  for (const TensorInfo& info : model.inputs()) {
    Tensor& input = inputs.emplace_back(info.type, shapes[inputs.size()]);
    if (info.type == DataType::float32) {
      for (float& value : input.mutable_values<float>()) value = uniform(random);
    } else if (info.type == DataType::uint8) {
      for (std::byte& value : input.mutable_bytes()) value = static_cast<std::byte>(random());
    }
  }
  return inputs;
}

std::vector<double> time_runs(Session& session, const std::vector<Tensor>& inputs, int runs) {
  using Clock = std::chrono::steady_clock;
  const auto warm_by = Clock::now() + std::chrono::seconds(1);
  std::vector<Tensor> outputs = session.run(inputs);
  for (int run = 0; run < warm_up_runs && Clock::now() < warm_by; ++run)
    session.run(inputs, outputs);
  std::vector<double> milliseconds;
  for (int run = 0; run < runs; ++run) {
    const auto start = Clock::now();
    session.run(inputs, outputs);
    const std::chrono::duration<double, std::milli> elapsed = Clock::now() - start;
    milliseconds.push_back(elapsed.count());
  }
  return milliseconds;
}

/// The plan, with each step's median time.
Plan profile_runs(Session& session, const std::vector<Tensor>& inputs, int runs) {
  Plan plan;
  std::vector<std::vector<double>> seconds;
  for (int run = 0; run < runs; ++run) {
    plan = session.profile(inputs);
    seconds.resize(plan.steps.size());
    for (std::size_t i = 0; i < seconds.size(); ++i) seconds[i].push_back(plan.steps[i].seconds);
  }
  for (std::size_t i = 0; i < seconds.size(); ++i) plan.steps[i].seconds = median(seconds[i]);
  return plan;
}

/// The steps end to end, in the Trace Event Format that Perfetto and chrome://tracing open.
std::string trace_of(const Plan& plan) {
  Json events = Json::array();
  double seconds = 0;
  for (const Plan::Step& step : plan.steps) {
    const std::int64_t start = std::llround(seconds * 1e6);
    seconds += step.seconds;
    const std::int64_t end = std::llround(seconds * 1e6);
    events.push({{"name", step.operation},
                 {"cat", step.kernel},
                 {"ph", "X"},
                 {"ts", start},
                 {"dur", end - start},
                 {"pid", 1},
                 {"tid", 1},
                 {"args", step_json(step, true)}});
  }
  return Json{{"traceEvents", events}}.text();
}

/// The peak of the cores that the model runs on, in GFLOP/s; 0 on any other device.
double peak_of(const Model& model) {
  if (model.placement().device != "cpu") return 0;
  return measure_core_peak() * std::min(model.threads(), available_cores());
}

}  // namespace

Status bench_command(const Arguments& arguments) {
  const Model model = arguments.located().load(with_shapes(arguments));
  Outputs outputs(arguments, {&model, 1});
  outputs.reserve("--trace", arguments.trace);
  const std::vector<Shape> shapes = choose_shapes(arguments, model);
  Plan steps = plan(model, shapes);
  const std::vector<Tensor> inputs = random_inputs(model, shapes);
  Session session(model);
  const std::vector<double> times = time_runs(session, inputs, arguments.runs);
  const bool traced = !arguments.trace.empty();
  if (arguments.profile || traced) steps = profile_runs(session, inputs, arguments.runs);
  if (traced) outputs.write("--trace", arguments.trace, trace_of(steps));
  const double peak = arguments.profile ? peak_of(model) : 0;

  double flops = 0;
  for (const Plan::Step& step : steps.steps) flops += step.flops;
  const double median_ms = median(times);
  const double gflops = flops / median_ms / 1e6;
  if (arguments.json) {
    Json json = Json::object();
    add_placement(json, session.placement());
    json.add({{"threads", model.threads()},
              {"runs", arguments.runs},
              {"input_shapes", shapes},
              {"min_ms", std::ranges::min(times)},
              {"median_ms", median_ms},
              {"max_ms", std::ranges::max(times)},
              {"gflops", gflops}});
    if (peak > 0) json.add({{"peak_gflops", peak}});
    if (arguments.profile) json.add({{"steps", steps_json(steps, true)}});
    print_json(json);
    return Status::done;
  }

  if (arguments.profile) {
    print_steps(steps, true, peak);
    fmt::print("\n");
  }
  fmt::print("{}  {}\n", styled(printable(arguments.model), Style::bold),
             styled(fmt::format("({}, threads: {}, runs: {})", session.placement().device,
                                model.threads(), arguments.runs),
                    Style::dim));
  fmt::print("  median {:.3f} ms, min {:.3f} ms, max {:.3f} ms, {:.1f} GFLOP/s\n", median_ms,
             std::ranges::min(times), std::ranges::max(times), gflops);
  if (peak > 0)
    fmt::print("  {:.0f}% of the measured peak of {:.1f} GFLOP/s\n", 100 * gflops / peak, peak);
  return Status::done;
}

}  // namespace infer::cli
