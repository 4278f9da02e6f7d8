// infer serve MODEL...
#include "arguments.h"
#include "server/server.h"

namespace infer::cli {

Status serve_command(const Arguments& arguments) {
  server::Settings settings = arguments.server;
  settings.log_requests = !arguments.quiet;
  settings.log_debug = arguments.verbose;
  const bool is_drained =
      server::serve(settings, arguments.options, arguments.classifier, arguments.policy);
  return is_drained ? Status::done : Status::some_inputs_failed;
}

}  // namespace infer::cli
