#include "analysis/import/run_folder/record.h"

#include "lib/core/error.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(AcceptOptions, preset, profile, gpus, node_flags, rdma_flags, nccl_flags, storage_flags,
                      directory, soak_s, workload, rails)
SHAKEDOWN_DEFINE_JSON(ExpectedHost, address, name)
SHAKEDOWN_DEFINE_JSON(StageRecord, name, needed, launches, complaint)
SHAKEDOWN_DEFINE_JSON(AttemptRecord, stages, absences)
SHAKEDOWN_DEFINE_JSON(AcceptRecord, shakedown_accept_format, cluster, options, hosts, without, attempts,
                      repeated)

std::string AcceptRecord::name_at(const std::string& address) const {
  const auto found = std::ranges::find(hosts, address, &ExpectedHost::address);
  return found == hosts.end() ? address : found->name;
}

std::string AcceptRecord::address_of(const std::string& name) const {
  auto found = std::ranges::find(hosts, name, &ExpectedHost::name);
  if (found == hosts.end()) {
    found =
        std::ranges::find_if(hosts, [&](const ExpectedHost& host) { return is_same_host(host.name, name); });
  }
  return found == hosts.end() ? name : found->address;
}

std::optional<AcceptRecord> parse_record(std::string_view text) {
  if (!contains(text.substr(0, 100), "\"shakedown_accept_format\"")) return std::nullopt;
  auto record = parse_json(text).get<AcceptRecord>();
  if (record.shakedown_accept_format > AcceptRecord::latest_format) {
    throw Error("it has format version {}, and this release reads up to {}", record.shakedown_accept_format,
                AcceptRecord::latest_format);
  }
  return record;
}

Path results_of_attempt(const Path& results, std::size_t attempt) {
  return attempt == 0 ? results : results / fmt::format("retest-{}", attempt);
}

bool is_same_host(const std::string& first, const std::string& second) {
  return first == second || first.starts_with(second + ".") || second.starts_with(first + ".");
}

}  // namespace shakedown
