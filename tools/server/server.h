#pragma once

#include "infer/classifier.h"
#include "server/policy.h"
#include "server/settings.h"

namespace infer::server {

/// Serves until SIGTERM or SIGINT, and returns whether all that was accepted got its answer.
/// `options.threads` is the number of workers. Throws if it cannot start.
bool serve(const Settings& settings, const Options& options, const ClassifierOptions& classifier,
           const PolicyOptions& policy);

}  // namespace infer::server
