// Pages of memory, and the C library's heap.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

namespace infer {

inline constexpr std::size_t huge_page_size = std::size_t{2} << 20U;

/// Asks for huge pages under `bytes`, which start on a huge page. The system may decline.
void prefer_huge_pages(std::span<std::byte> bytes);

/// Frees the pages that lie wholly within `bytes`. Their contents are lost.
void discard_pages(std::span<std::byte> bytes);

/// Reserves addresses with no memory behind them, so that any read crashes. `size` must not be 0.
std::shared_ptr<const std::byte> reserve_unreadable(std::size_t size);

/// From now on, an allocation of `large` bytes or more goes back to the system when it is freed,
/// and the heap keeps up to `kept` free bytes for smaller allocations. Left alone, glibc moves both
/// thresholds as it goes, and the heap then shrinks and grows with each burst of work.
void set_heap_thresholds(int large, int kept);

/// Returns the heap's free pages to the system, if they come to more than `kept` bytes.
void trim_heap(int kept);

}  // namespace infer
