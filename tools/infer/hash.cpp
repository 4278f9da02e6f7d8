// infer hash IMAGE...
#include <fmt/core.h>

#include "base/text.h"
#include "frontend/result.h"
#include "frontend/terminal.h"
#include "picture_file.h"
#include "picture_run.h"

namespace infer::cli {

Status hash_command(const Arguments& arguments) {
  PictureRun pictures(arguments, PictureWalk::Scope::audit);
  return pictures.run("", [&](const PictureWalk::Entry& entry, int /*worker*/) {
    Row row;
    std::string sha256;
    Pdq perceptual;
    try {
      const auto hash = [&](PictureReader& picture) {
        const Budget::Loan room = pictures.make_room(picture);
        sha256 = picture.sha256();
        perceptual = pdq(picture);
      };
      with_picture(entry, arguments.classifier.limits, hash, &sha256);
    } catch (const Error& error) {
      row.error = error;
    }
    if (arguments.json) {
      Json json{{"file", name_as_utf8(entry.path)}};
      add_identity(json, {sha256});
      if (row.error) json.add({{"error", error_json(*row.error)}});
      if (!row.error) json.add({{"pdq", perceptual.hash}, {"quality", perceptual.quality}});
      row.text = json.text() + "\n";
    } else if (!sha256.empty()) {
      // The name is a comment, so that a list reads no hash in it.
      row.text =
          fmt::format("{}{}  # {}\n", sha256,
                      row.error ? "" : fmt::format(" {} {:3}", perceptual.hash, perceptual.quality),
                      printable(entry.path));
    }
    return row;
  });
}

}  // namespace infer::cli
