#pragma once

/// Marks what the shared library exports. Every other symbol is hidden.
#define INFER_API __attribute__((visibility("default")))
