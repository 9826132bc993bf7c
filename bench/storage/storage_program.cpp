#include "bench/programs.h"
#include "bench/storage/data_file.h"
#include "bench/storage/storage.h"
#include "lib/model/program_metrics.h"
#include "lib/model/training_job.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(StorageCase, directory, bytes, files, duration_s, local, plain, checkpoint_bytes,
                      together, ranks_per_host)

namespace {

/// Groups of three to five hosts: with two, one that sees another file system could not be told from its
/// partner. They run one at a time, unless there are more of them than rounds.
std::vector<Round> groups_in_turn(int hosts) {
  constexpr int most_rounds = 8;
  const int count = std::max(hosts / 3, 1);
  std::vector<Round> rounds(static_cast<std::size_t>(std::min(count, most_rounds)));
  for (int index = 0; index < count; ++index) {
    HostGroup& group = rounds[static_cast<std::size_t>(index % most_rounds)].emplace_back();
    for (int host = 3 * index; host < (index + 1 < count ? 3 * index + 3 : hosts); ++host)
      group.push_back(host);
  }
  return rounds;
}

void plan_storage(CheckPlanner& planner, StorageCase settings, bool together) {
  if (settings.directory.empty()) throw Error("name the file system to test with --directory");
  const int hosts = planner.cluster.host_count();
  settings.together = together;
  settings.ranks_per_host = planner.cluster.ranks_per_host();
  const std::vector<Round> rounds = together ? tile_hosts(hosts, hosts) : groups_in_turn(hosts);
  // Groups that run at once share the bytes of one, so that a round takes no longer.
  const std::uint64_t share = settings.bytes / rounds[0].size() / page_bytes * page_bytes;
  settings.bytes = std::max(share, std::min<std::uint64_t>(settings.bytes, 64 * mib));
  // A file is written once and read three times. These rates only set the deadline.
  const double host_gb = 4e-9 * static_cast<double>(settings.bytes) * settings.ranks_per_host;
  const double others_s = settings.duration_s + settings.files / 100.0;
  const double estimate_s =
      together ? host_gb * std::max(1.0, hosts / 20.0) + others_s
               : std::min(hosts, 3) * (host_gb * static_cast<double>(rounds[0].size()) + others_s);
  planner.add(RankChoice::every_rank, estimate_s).parameters = settings;
  planner.plan.tilings.back().rounds = rounds;
}

Options storage_options(StorageCase& settings) {
  using Text = const std::string&;
  return {
      {"--directory", "DIR", "Where to test. Only a folder of its own is touched, and removed",
       [&](Text text) { settings.directory = text.empty() ? Path() : std::filesystem::absolute(text); }},
      {"--size", "SIZE", "Of each rank's part of the checkpoint (4G)",
       [&](Text text) { settings.bytes = (parse_size(text) + page_bytes - 1) / page_bytes * page_bytes; }},
      {"--files", "N", "Small files for each rank (1000)",
       [&](Text text) { settings.files = parse_integer(text, 1, 1'000'000); }},
      {"--duration", "SECONDS", "Of the random reads (5)",
       [&](Text text) { settings.duration_s = std::min(parse_positive(text), 3600.0); }},
      {"--workload", "NAME|FILE", "The model whose checkpoint's times are estimated (llama3-70b)",
       [&](Text text) { settings.checkpoint_bytes = load_workload(text).checkpoint_bytes(); }},
      {"--checkpoint", "SIZE", "The size of that checkpoint, in place of a workload's",
       [&](Text text) { settings.checkpoint_bytes = parse_size(text); }},
      {"--local", "", "The directory is each host's own, so each reads back its own files",
       [&](Text text) { settings.local = parse_switch(text); }},
      {"--plain", "", "Use neither direct I/O nor io_uring",
       [&](Text text) { settings.plain = parse_switch(text); }}};
}

}  // namespace

Program storage_program() {
  const auto settings = std::make_shared<StorageCase>();
  settings->checkpoint_bytes = load_workload("llama3-70b").checkpoint_bytes();
  const auto check = [&](const char* name, std::vector<Metric> (*metrics)(), bool together) {
    return Check{.name = name,
                 .metrics = metrics,
                 .obstacle = [](const Cluster&) { return std::string(); },
                 .plan = [=](CheckPlanner& planner) { plan_storage(planner, *settings, together); },
                 .measure = measure_storage,
                 .headlines = {StorageCase{.together = together}.series("checkpoint_write")}};
  };
  return check_program(
      {.name = "storage_check",
       .introduction =
           {"Writes checkpoints and small files and reads them back from another host, on each host alone "
            "and then on all together.\nStart as many ranks on each host as a job would.",
            {"mpirun --hostfile hosts --map-by ppr:8:node storage_check --directory /scratch"}},
       .checks = {check(
                      "alone", [] { return storage_metrics(false); }, false),
                  check(
                      "together", [] { return storage_metrics(true); }, true)},
       .options = storage_options(*settings)});
}

int run_storage_check(int argc, char** argv) { return run_program(storage_program(), argc, argv); }

}  // namespace shakedown
