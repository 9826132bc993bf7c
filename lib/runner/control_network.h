#pragma once

#include "lib/core/files/file.h"
#include "lib/core/text.h"

namespace shakedown {

/// The variables that make MPI use TCP, so that a dead rail cannot stop the job that should name it. None
/// unless SHAKEDOWN_MPI_INTERFACE asks for it. What the user told Open MPI stands.
Environment control_network_variables(Environment environment, const Path& root = "/");

/// Sets those for its lifetime. Workers must not inherit them: NCCL's plugins read UCX's and libfabric's too.
class ControlNetwork : Pinned {
 public:
  ControlNetwork();
  ~ControlNetwork();

 private:
  std::map<std::string, std::optional<std::string>> before_;
};

}  // namespace shakedown
