// The choice of device.
#pragma once

#include <memory>
#include <string>

#include "backend/backend.h"
#include "infer/model.h"

namespace infer {

/// Throws if `device` is not a device's name, or demands one that cannot be had.
void check_device(const std::string& device);

/// The back end for options whose device has been checked and whose threads are resolved.
std::unique_ptr<Backend> open_backend(const Options& options);

}  // namespace infer
