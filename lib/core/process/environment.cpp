#include <unistd.h>

#include "lib/core/process/process.h"

namespace shakedown {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

}  // namespace

Environment process_environment() {
  Environment environment;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::size_t equals = text.find('=');
    if (equals != std::string_view::npos) {
      environment.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
  }
  return environment;
}

Environment relevant_variables(const Environment& environment) {
  Environment relevant = environment;
  std::erase_if(relevant, [](const auto& entry) {
    // A host's identity is its own: sent to the others, it would make NCCL take them for one machine.
    return !starts_with_any(entry.first, {"NCCL_", "SHARP_"}) || entry.first == "NCCL_HOSTID" ||
           entry.first == "NCCL_COMM_ID";
  });
  return relevant;
}

Environment worker_environment(const Environment& inherited, const Environment& overrides) {
  Environment environment = inherited;
  std::erase_if(environment, [](const auto& entry) {
    // NCCL_COMM_ID would give every communicator the same root address.
    return starts_with_any(entry.first, {"OMPI_", "PMIX_", "ORTE_", "OPAL_", "PRTE_", "PMI_", "HYDRA_",
                                         "SLURM_PROCID", "SLURM_LOCALID", "SLURM_STEP_", "NCCL_COMM_ID"});
  });
  for (const auto& [name, value] : overrides) environment[name] = value;
  // Workers use blocking communicators, and this variable would override that.
  environment.erase("NCCL_COMM_BLOCKING");
  return environment;
}

}  // namespace shakedown
