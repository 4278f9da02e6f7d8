// For LD_AUDIT: the loader finds no library whose name holds the text in HIDDEN_LIBRARY.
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
  if (hidden == nullptr || std::strstr(name, hidden) == nullptr) return const_cast<char*>(name);
  static char nowhere[4096];
  std::snprintf(nowhere, sizeof nowhere, "/nonexistent/%s", name);
  return nowhere;
}
