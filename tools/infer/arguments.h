// The commands' arguments, and the rows for the flags that the library's table does not have.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "frontend/general.h"
#include "frontend/program.h"
#include "infer/hub.h"
#include "infer/infer.h"

namespace infer::cli {

struct NamedModel {
  std::string name;
  hub::Located located;
};

struct Arguments : General {
  std::string model;
  std::vector<std::string> other_models;  // moderate, evaluate
  std::vector<NamedModel> models;         // `model` and `other_models`, once located.
  std::vector<std::string> inputs;
  Options options;
  ClassifierOptions classifier{.limits = {.decoders = Decoders::confined}};
  Policy policy;
  std::vector<std::string> settings;  // Each is NAME.KEY=VALUE, for one of several models.

  bool overwrite = false;
  bool csv = false;                 // predict, moderate
  bool wait_for_gpu = false;        // predict, moderate, run
  std::string action;               // cache, models
  std::string gpu_profile;          // inspect
  std::string picture;              // inspect
  std::string saved_input;          // inspect
  std::string output_dir;           // predict, run
  std::string draw_dir;             // predict, moderate
  std::string censor_dir;           // moderate
  std::vector<std::string> shapes;  // predict, run, inspect, bench
  int batch = 0;                    // inspect, bench: 0 leaves it to the model
  int runs = 50;                    // bench
  bool profile = false;             // bench
  std::string trace;                // bench
  std::string output;               // quantize, evaluate
  int calibration_pictures = 200;   // quantize
  double max_drift = 0.025;         // quantize
  std::string files_from;           // moderate
  std::optional<Verdict> fail_on;   // moderate
  std::set<Verdict> only;           // moderate

  struct Evaluation {
    std::vector<std::string> good;
    std::vector<std::string> bad;
    std::optional<double> recall;
    std::optional<double> false_alarms;
    std::optional<double> block_recall;
    std::optional<double> false_blocks;
    std::string report;
    std::string save;
    std::string against;
  } evaluation;

  [[nodiscard]] const hub::Located& located() const { return models.front().located; }
  [[nodiscard]] hub::Listener listener() const;
  [[nodiscard]] ClassifierOptions options_for(const NamedModel& named) const;
};

options::Table overwrite_flag(Arguments& arguments);
options::Table csv_flag(Arguments& arguments);
options::Table waiting_flag(Arguments& arguments);
options::Table output_flag(Arguments& arguments);
options::Table draw_flag(Arguments& arguments);
options::Table censor_flag(Arguments& arguments);
options::Table models_flag(Arguments& arguments);
options::Table audit_flags(Arguments& arguments);
options::Table evaluate_flags(Arguments& arguments);
options::Table run_flags(Arguments& arguments);
options::Table batch_flag(Arguments& arguments);
options::Table shape_flag(Arguments& arguments);
options::Table inspect_flags(Arguments& arguments);
options::Table bench_flags(Arguments& arguments);
options::Table quantize_flags(Arguments& arguments);

// The commands, a file each. They throw infer::Error if they cannot start.
Status predict_command(const Arguments& arguments);
Status moderate_command(const Arguments& arguments);
Status evaluate_command(const Arguments& arguments);
Status hash_command(const Arguments& arguments);
Status pull_command(const Arguments& arguments);
Status models_command(const Arguments& arguments);
Status run_command(const Arguments& arguments);
Status inspect_command(const Arguments& arguments);
Status bench_command(const Arguments& arguments);
Status quantize_command(const Arguments& arguments);
Status doctor_command(const Arguments& arguments);
Status cache_command(const Arguments& arguments);

}  // namespace infer::cli
