// Looking into protobuf's wire format without building its messages.
#pragma once

#include <functional>
#include <string_view>

namespace infer {

/// Calls `visit(number, contents)` for each length-delimited field of a serialised message. Stops
/// at damage, which is left for the parser to report.
void for_each_field(std::string_view message,
                    const std::function<void(int, std::string_view)>& visit);

}  // namespace infer
