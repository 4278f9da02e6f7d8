#include "frontend/general.h"

namespace infer::cli {

options::Table general_flags(General& general) {
  using options::toggle;
  return {
      {"json", toggle(general.json), "", "Print results as JSON"},
      {"quiet", toggle(general.quiet), "", "Print no notices and no progress", false, 'q'},
      {"verbose", toggle(general.verbose), "", "Say more on standard error", false, 'v'},
  };
}

}  // namespace infer::cli
