#pragma once

#ifdef _WIN32

/* The linker chooses what a DLL exports. */
#define INFER_API
#define INFER_HIDDEN

#else

/* Marks what the shared library exports. Every other symbol is hidden. */
#define INFER_API __attribute__((visibility("default")))

/* Marks a private member of an exported class. */
#define INFER_HIDDEN __attribute__((visibility("hidden")))

#endif
