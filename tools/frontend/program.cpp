#include "frontend/program.h"

#include "frontend/terminal.h"
#include "infer/error.h"

namespace infer::cli {

int run_program(const std::function<Status()>& body) {
  Status status = Status::cannot_run;
  try {
    const Status reached = body();
    flush_output();
    status = reached;
  } catch (const Error& error) {
    print_error(error.what());
    if (error.code() == ErrorCode::device_unavailable) status = Status::device_unavailable;
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(status);
}

}  // namespace infer::cli
