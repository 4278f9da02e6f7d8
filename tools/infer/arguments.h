// What the commands are told, and the rows for what the library's table does not have.
#pragma once

#include <string>
#include <vector>

#include "frontend/general.h"
#include "frontend/program.h"
#include "infer/infer.h"

namespace infer::cli {

struct Arguments : General {
  std::string model;
  std::vector<std::string> inputs;
  Options options;
  ClassifierOptions classifier{.limits = {.decoders = Decoders::confined}};
  Policy policy;

  bool csv = false;                 // predict, moderate
  bool wait_for_gpu = false;        // predict, moderate, run
  std::string action;               // cache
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
  std::string output;               // quantize
  int calibration_pictures = 200;   // quantize
  double max_drift = 0.025;         // quantize
};

options::Table csv_flag(Arguments& arguments);
options::Table waiting_flag(Arguments& arguments);
options::Table output_flag(Arguments& arguments);
options::Table draw_flag(Arguments& arguments);
options::Table censor_flag(Arguments& arguments);
options::Table run_flags(Arguments& arguments);
options::Table batch_flag(Arguments& arguments);
options::Table shape_flag(Arguments& arguments);
options::Table inspect_flags(Arguments& arguments);
options::Table bench_flags(Arguments& arguments);
options::Table quantize_flags(Arguments& arguments);

// The commands, a file each. They throw infer::Error if they cannot start.
Status predict_command(const Arguments& arguments);
Status moderate_command(const Arguments& arguments);
Status run_command(const Arguments& arguments);
Status inspect_command(const Arguments& arguments);
Status bench_command(const Arguments& arguments);
Status quantize_command(const Arguments& arguments);
Status doctor_command(const Arguments& arguments);
Status cache_command(const Arguments& arguments);

}  // namespace infer::cli
