#include <exception>

#include "arguments.h"
#include "terminal.h"

namespace infer::cli {
namespace {

Status run(int argc, const char* const* argv) {
  try {
    const auto parsed = parse_arguments(argc, argv);
    const auto* arguments = std::get_if<Arguments>(&parsed);
    const Status status =
        arguments != nullptr ? arguments->command(*arguments) : std::get<Status>(parsed);
    flush_output();
    return status;
  } catch (const Error& error) {
    print_error(error.what());
    return error.code() == ErrorCode::device_unavailable ? Status::device_unavailable
                                                         : Status::cannot_run;
  } catch (const std::exception& error) {
    print_error(error.what());
    return Status::cannot_run;
  }
}

}  // namespace
}  // namespace infer::cli

int main(int argc, char** argv) { return static_cast<int>(infer::cli::run(argc, argv)); }
