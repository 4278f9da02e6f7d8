#include "engine/gpu/probe.h"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/os/process.h"
#include "engine/gpu/libraries.h"
#include "engine/gpu/probe_protocol.h"

namespace infer::gpu {
namespace {

using Kind = Fault::Kind;

struct Link {
  const char* name;
  const char* cure;
};

const std::array links{
    Link{"driver", cure_for_driver},
    Link{"devices",
         "Check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it. A GPU "
         "older than sm_75 needs an infer that was built with CUDA 12."},
    Link{"memory", "Restart the machine, or reinstall the NVIDIA driver."},
    Link{"cuDNN", cure_for_cudnn},
    Link{"cuBLAS",
         "Install cuBLAS for the same version of CUDA as cuDNN, or name its folder with "
         "--cuda-path."},
    Link{"module", "Build or install infer again, with the CUDA Toolkit and cuDNN 9 at hand."},
    Link{"handles", "Make sure that the driver, cuBLAS and cuDNN are all for one version of CUDA."},
    Link{"convolution",
         "Install cuDNN afresh. If other programs fail on this GPU too, restart the machine."}};

constexpr auto cure_for_pressure =
    "Stop the processes that hold the GPU, or make them take less of it. A model that is loaded "
    "returns to the GPU by itself.";

class Transcript {
 public:
  Transcript() {
    for (const Link& link : links) report_.checks.push_back({link.name});
  }

  /// Returns whether the child came to a verdict.
  bool read(const std::string& output) {
    std::istringstream lines(output);
    for (std::string line; std::getline(lines, line);) {
      if (!line.starts_with(protocol::mark)) {
        if (!line.empty())
          last_words_ += fmt::format("{}{}", last_words_.empty() ? ": " : " ", line);
        continue;
      }
      const std::size_t space = line.find(' ');
      const std::string verb = line.substr(protocol::mark.size(), space - protocol::mark.size());
      const std::string text = line.substr(space + 1);
      if (verb == protocol::link) enter(text);
      if (verb == protocol::finding) present().findings.push_back(text);
      if (verb == protocol::file) report_.files.emplace_back(text);
      if (verb == protocol::lasting) fail({Kind::lasting, text});
      if (verb == protocol::passing) fail({Kind::passing, text});
      if (verb == protocol::sound || report_.fault) return true;
    }
    return false;
  }

  void enter(std::string_view name) {
    const auto* link = std::ranges::find(links, name, &Link::name);
    if (link != links.end()) present_ = link - links.begin();
    present().result = Check::Result::ok;
    last_words_.clear();
  }

  void fail(const Fault& fault) {
    present().result = Check::Result::failed;
    present().findings.emplace_back(fault.what());
    present().cure = fault.may_pass() ? cure_for_pressure : links.at(present_).cure;
    if (std::string_view(fault.what()).ends_with("(error 999)")) {
      present().cure = cure_for_unknown_error;
    }
    report_.fault = fault;
  }

  /// For a child that reached no verdict. A timeout may come from a slow disk, and a kill from a
  /// host that is short of memory, so both count as transient.
  void fail(const ChildResult& child, std::chrono::milliseconds patience) {
    const std::string how = child.timed_out ? fmt::format("hung for {} ms", patience.count())
                            : child.exit.cause != Exit::Cause::exited
                                ? fmt::format("crashed ({})", child.exit.signal_name())
                                : "ended early";
    fail(
        {child.timed_out || child.exit.cause == Exit::Cause::killed ? Kind::passing : Kind::lasting,
         fmt::format("the check of {} {}{:.300}", present().name, how, last_words_)});
    present().cure = links.at(present_).cure;
    report_.has_hung = child.timed_out;
  }

  ProbeReport report() && { return std::move(report_); }

 private:
  Check& present() { return report_.checks[present_]; }

  ProbeReport report_;
  std::size_t present_ = 0;
  std::string last_words_;
};

}  // namespace

void require_driver(const Subject& subject) {
  if (!std::holds_alternative<Profile>(subject) && !SharedLibrary::is_installed(driver_library)) {
    fault(Kind::absent, "no NVIDIA driver is installed ({} was not found)", driver_library);
  }
}

std::string gpu_argument(const Subject& subject) {
  if (const auto* profile = std::get_if<Profile>(&subject)) return profile->json;
  const auto ordinal = std::get<std::optional<int>>(subject);
  return ordinal ? std::to_string(*ordinal) : "any";
}

ProbeReport probe(const Options& options, const Subject& subject) {
  Transcript transcript;
  const auto fault = fault_from([&] {
    require_driver(subject);
    const auto patience = options.gpu_timeout;
    Child::Command command{module_folder() / "infer-probe",
                           {gpu_argument(subject), std::to_string(patience.count())}};
    for (const auto& folder : options.cuda_path) command.arguments.push_back(folder.string());
    const ChildResult child = run_child(command, patience);
    if (!transcript.read(child.output)) transcript.fail(child, patience);
  });
  if (fault) {
    transcript.enter(fault->kind() == Kind::absent ? "driver" : "module");
    transcript.fail(*fault);
  }
  return std::move(transcript).report();
}

}  // namespace infer::gpu
