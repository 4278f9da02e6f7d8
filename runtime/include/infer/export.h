#pragma once

/* Marks what the shared library exports. Every other symbol is hidden. */
#define INFER_API __attribute__((visibility("default")))

/* Marks a private member of an exported class. */
#define INFER_HIDDEN __attribute__((visibility("hidden")))
