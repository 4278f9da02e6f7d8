#pragma once

#include <cstddef>
#include <memory>

namespace infer {

/// Addresses with no memory behind them: whatever reads one crashes. `size` is not 0.
std::shared_ptr<const std::byte> reserve_unreadable(std::size_t size);

}  // namespace infer
