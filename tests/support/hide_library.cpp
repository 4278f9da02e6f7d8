// For LD_AUDIT: the loader finds no library whose name holds the text in HIDDEN_LIBRARY.
// It does not find the name in UNLISTED_LIBRARY by searching, but still loads it from a given
// folder.
#include <link.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

extern "C" __attribute__((visibility("default"))) unsigned la_version(unsigned version) {
  return version;
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" __attribute__((visibility("default"))) char* la_objsearch(const char* name,
                                                                     uintptr_t* /*cookie*/,
                                                                     unsigned /*stage*/) {
  const char* hidden = std::getenv("HIDDEN_LIBRARY");
  const char* unlisted = std::getenv("UNLISTED_LIBRARY");
  const bool is_missing = (hidden != nullptr && std::strstr(name, hidden) != nullptr) ||
                          (unlisted != nullptr && std::strcmp(name, unlisted) == 0);
  if (!is_missing) return const_cast<char*>(name);
  static char nowhere[4096];
  std::snprintf(nowhere, sizeof nowhere, "/nonexistent/%s", name);
  return nowhere;
}
