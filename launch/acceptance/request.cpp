#include "launch/acceptance/request.h"

#include "lib/cluster/switches/dump.h"
#include "lib/core/files/text_file.h"
#include "lib/core/flags/options.h"
#include "lib/core/host_list.h"
#include "lib/model/profile/profile_file.h"
#include "lib/model/training_job.h"
#include "lib/plan/soak_case.h"

namespace shakedown {
namespace {

Options options_of(Request& request) {
  using Text = const std::string&;
  const auto keep = [](std::string& member) { return [&member](Text text) { member = text; }; };
  const auto count = [](std::optional<int>& member, int most) {
    return [&member, most](Text text) {
      member = text.empty() ? std::nullopt : std::optional(parse_integer(text, 1, most));
    };
  };
  return grouped(
             "What to test",
             {
                 {"--hostfile", "FILE ...",
                  "One host on each line (the Slurm allocation, the Kubernetes nodes with GPUs, or else this "
                  "machine)",
                  [&](Text text) { add_hosts(request.hosts, read_text_file(text, max_config_bytes)); }},
                 {"--hosts", "A,B[1-4] ...", "Hosts, beside or instead of a hostfile",
                  [&](Text text) { add_hosts(request.hosts, decode_text(text)); }},
                 {"--profile", "NAME|FILE", "The limits (picked by GPU model)",
                  keep(request.options.profile)},
                 {"--quick", "", "A first look, in about five minutes. It is not enough to sign for",
                  [&](Text) { request.options.preset = "quick"; }},
                 {"--full", "", "The whole acceptance, in about an hour (the default)",
                  [&](Text) { request.options.preset = "full"; }},
                 {"--preset", "quick|full", "The same as --quick or --full", keep(request.options.preset)},
                 {"--soak", "DURATION",
                  "Then load the GPUs and the fabric together for this long, such as 12h (as the profile "
                  "says)",
                  [&](Text text) { request.options.soak_s = parse_soak_duration(text); }},
                 {"--directory", "DIR", "Also test the storage there, with storage_check",
                  [&](Text text) {
                    if (text.empty()) throw Error("the name is empty");
                    request.options.directory = fs::absolute(text);
                  }},
                 {"--workload", "NAME|FILE",
                  "Also measure the traffic of this training job, such as llama3-70b",
                  [&](Text text) {
                    static_cast<void>(load_workload(text));
                    request.options.workload = fs::is_regular_file(text) ? fs::absolute(text).string() : text;
                  }},
                 {"--dry-run", "", "List the stages and their estimated times, and measure nothing",
                  [&](Text) { request.dry_run = true; }},
             }) +
         grouped(
             "The cluster",
             {
                 {"--cluster", "NAME", "What the reports call the cluster (Slurm's name for it)",
                  [&](Text text) { request.cluster_name = printable(trim(text)); }},
                 {"--rails", "NxGBIT",
                  "Each host's rails, such as 4x400, where the profile's are not the design",
                  [&](Text text) { request.options.rails = Rails::parse(text).text(); }},
                 {"--gpus-per-node", "N", "GPUs on each host (as many as the hosts show)",
                  count(request.gpus, 999)},
                 {"--topology", "FILE|none ...",
                  "The switches; repeat it for several (what ibnetdiscover, ibqueryerrors and Slurm show)",
                  [&](Text text) {
                    request.captures_topology = false;
                    if (text != "none") request.topologies.push_back(read_topology_file(text));
                  }},
             }) +
         grouped("The run folder, and what follows a failure",
                 {
                     {"-o,--output", "FOLDER",
                      "The run folder (acceptance-DATE-TIME, or the last one here if it is unfinished)",
                      keep(request.folder)},
                     {"--new", "", "Start a new folder, even if the last one is unfinished",
                      [&](Text) { request.start_anew = true; }},
                     {"--retest", "A,B[1-4] ...",
                      "Measure these hosts again, with healthy partners, and update the verdict of the last "
                      "folder or of -o",
                      [&](Text text) { add_hosts(request.retest, decode_text(text)); }},
                     {"--without", "A,B[1-4] ...",
                      "Leave these hosts out of the verdict and the bundle of the last folder, or of -o",
                      [&](Text text) { add_hosts(request.without, decode_text(text)); }},
                 }) +
         grouped(
             "Launching",
             {
                 {"--launcher", "NAME",
                  "What starts the ranks: mpirun, srun or kubernetes (SHAKEDOWN_LAUNCHER, or else mpirun)",
                  keep(request.launcher.name)},
                 {"--launcher-flags", "FLAGS",
                  "Further flags for the launcher, such as a container's (SHAKEDOWN_LAUNCHER_FLAGS)",
                  keep(request.launcher.flags)},
                 {"--mpi-interface", "NAME|auto|any",
                  "Where MPI's own messages go. auto is TCP beside the rails, and any is MPI's choice "
                  "(SHAKEDOWN_MPI_INTERFACE, or else auto)",
                  keep(request.launcher.interface)},
                 {"--patience", "SECONDS", "End a launcher that has printed nothing for this long (600)",
                  count(request.patience_s, 999'999'999)},
             }) +
         grouped("With --launcher kubernetes",
                 {
                     {"--image", "IMAGE", "The image of the pods, built from launch/Containerfile",
                      keep(request.launcher.kubernetes.image)},
                     {"--namespace", "NAME", "Where the pods are created (that of kubectl's context)",
                      keep(request.launcher.kubernetes.name_space)},
                     {"--pod-patch", "FILE",
                      "What to add to each pod, such as an RDMA resource or a volume, as for kubectl patch",
                      keep(request.launcher.kubernetes.pod_patch)},
                 }) +
         grouped("Flags to pass on",
                 {
                     {"--node-flags", "FLAGS", "For node_check", keep(request.options.node_flags)},
                     {"--rdma-flags", "FLAGS", "For rdma_matrix", keep(request.options.rdma_flags)},
                     {"--nccl-flags", "FLAGS", "For nccl_matrix", keep(request.options.nccl_flags)},
                     {"--storage-flags", "FLAGS", "For storage_check", keep(request.options.storage_flags)},
                 });
}

void complete_kubernetes_options(Request& request) {
  KubernetesOptions& options = request.launcher.kubernetes;
  if (request.launcher.name != "kubernetes" &&
      !(options.image + options.name_space + options.pod_patch).empty())
    throw Error("--image, --namespace and --pod-patch need --launcher kubernetes");
  const Strings& named_hosts = request.continues ? request.retest : request.hosts;
  options.uses_cordoned_nodes = !named_hosts.empty();
  options.patience_s = request.patience_s.value_or(options.patience_s);
  options.run = request.folder.empty() ? fs::current_path().string() + " " + join(named_hosts, ",")
                                       : (fs::weakly_canonical(fs::absolute(request.folder)) / "").string();
}

}  // namespace

std::optional<Request> read_request(const Strings& arguments) {
  const Introduction introduction{
      "Checks every host, every rail and the fabric, and writes the reports and a bundle of the evidence.\n"
      "Called again for the same folder, it runs only what has not finished.\n"
      "Exits with 0 for PASS, 1 for FAIL, 2 for bad usage, and 3 for INCOMPLETE.",
      {"shakedown-accept --hosts gpu[01-04] --quick",
       "shakedown-accept --hostfile hosts --profile contract.yaml -o handover",
       "shakedown-accept --retest gpu03 -o handover"}};
  Request request;
  const Options options = options_of(request);
  const CommandLine command_line("accept", introduction, options, arguments);
  if (command_line.answer()) {
    fmt::print("{}", *command_line.answer());
    return std::nullopt;
  }
  command_line.apply_in_order(options);
  const Strings of_any_call{"retest",        "without", "output", "patience",  "launcher", "launcher_flags",
                            "mpi_interface", "cluster", "image",  "namespace", "pod_patch"};
  const auto chooses = std::ranges::find_if(options, [&](const Option& option) {
    return command_line.has_value(option) && !has(of_any_call, option.key());
  });
  if (!request.retest.empty() && chooses != options.end())
    throw Error("a retest keeps the options of its run, so it takes no {}", chooses->flags);
  request.continues = !request.retest.empty() || (!request.without.empty() && chooses == options.end());
  if (!request.options.storage_flags.empty() && request.options.directory.empty())
    throw Error("--storage-flags needs --directory");
  complete_kubernetes_options(request);
  one_of("preset", request.options.preset, {"quick", "full"});
  if (!request.options.profile.empty()) request.profile = load_profile(request.options.profile);
  return request;
}

}  // namespace shakedown
