#include "frontend/program.h"

#include <cstdlib>
#include <exception>
#include <system_error>

#include "base/os/signals.h"
#include "frontend/terminal.h"
#include "infer/error.h"

namespace infer::cli {
namespace {

/// Allocates nothing.
Status report_lack_of_memory() {
  std::fputs("infer: error: out of memory\n", stderr);
  return Status::try_again;
}

/// The terminate handler. Some libraries allocate where they may not throw, as nlohmann/json does
/// when it frees a tree, so a lack of memory can end up here.
[[noreturn]] void end_in_order() {
  try {
    if (const auto exception = std::current_exception()) std::rethrow_exception(exception);
  } catch (const std::bad_alloc&) {
    std::_Exit(static_cast<int>(report_lack_of_memory()));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "infer: error: %s\n", error.what());
  }
  std::abort();
}

Status status_of(const std::function<Status()>& body) {
  try {
    const Status status = body();
    flush_output();
    return status;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const Error& error) {
    print_error(error.what());
    return error.code() == ErrorCode::device_unavailable ? Status::device_unavailable
           : error.code() == ErrorCode::out_of_memory    ? Status::try_again
                                                         : Status::cannot_run;
  } catch (const std::system_error& error) {
    const bool lacks_thread = error.code() == std::errc::resource_unavailable_try_again;
    print_error(lacks_thread ? "the system refuses another thread" : error.what());
    return lacks_thread || error.code() == std::errc::too_many_files_open ? Status::try_again
                                                                          : Status::cannot_run;
  } catch (const std::exception& error) {
    print_error(error.what());
    return Status::cannot_run;
  }
}

}  // namespace

int run_program(const std::function<Status()>& body) {
  std::set_terminate(end_in_order);
  survive_file_size_limit();
  try {
    return static_cast<int>(status_of(body));
  } catch (const std::bad_alloc&) {
    return static_cast<int>(report_lack_of_memory());
  }
}

}  // namespace infer::cli
