#include "lib/runner/run_options.h"

#include "lib/core/error.h"
#include "lib/core/host_list.h"

namespace shakedown {

Options RunOptions::options() {
  using Text = const std::string&;
  return grouped(
             "Running, as in every measuring program",
             {
                 {"-o,--output", "FILE", "The results file (results.h5). An earlier one is moved aside",
                  [this](Text text) {
                    output = text;
                    output_named = true;
                    if (!output.has_filename()) throw Error("'{}' is not a file name", text);
                  }},
                 {"--config", "NAME|FILE",
                  "A sweep in YAML, or the name of a built-in one. Flags win over it",
                  [this](Text text) { config = text; }},
                 {"--profile", "NAME|FILE", "Limits to store in the results file, for analyze",
                  [this](Text text) { profile = text; }},
                 {"--topology", "FILE ...",
                  "The switches, from ibnetdiscover, iblinkinfo, LLDP or Slurm, to plan by and to store. "
                  "Repeat it for "
                  "several",
                  [this](Text text) { topology.emplace_back(text); }},
                 {"--timeout", "SECONDS", "The deadline of each case (90 s plus ten times its estimate)",
                  [this](Text text) { timeout_s = std::min(parse_positive(text), 1e7); }},
                 {"--resume", "", "Run what the results file still lacks", [this](Text) { resume = true; }},
                 {"--no-evidence", "", "Keep no logs, dumps or port counters",
                  [this](Text) { evidence = false; }},
                 {"--round", "A,B/C,D ...",
                  "Run only these groups of hosts, at the same time. Repeat it for further rounds",
                  [this](Text text) {
                    std::vector<Strings>& round = rounds.emplace_back();
                    for (const std::string& group : split(text, "/")) round.push_back(expand_hosts(group));
                    if (round.empty()) throw Error("the list of hosts is empty");
                  }},
                 {"--gpu-order", "I,J,...,K",
                  "A shape of G GPUs per node uses the first G of these (by nearness to rails)",
                  [this](Text text) { gpu_order = parse_integers(text, 0); }},
             }) +
         grouped("Trying a launch out",
                 {
                     {"--dry-run", "", "Print the plan and its estimated time, and measure nothing",
                      [this](Text) { dry_run = true; }},
                     {"--plan-for", "NxG", "A dry run for N nodes of G H100s that need not be here",
                      [this](Text text) {
                        plan_for = parse_shape(text);
                        dry_run = true;
                      }},
                     {"--preflight", "", "Check the launch and compare the hosts, and measure nothing",
                      [this](Text) { preflight = true; }},
                     {"--rehearse", "NxG", "Treat the ranks as N nodes of G GPUs, sharing GPUs if need be",
                      [this](Text text) { rehearsal = parse_shape(text); }},
                 }) +
         grouped("For accept", {
                                   {"--write-plan", "FILE", "With a dry run, write the plan there as JSON",
                                    [this](Text text) { plan_file = text; }},
                                   {"--write-unfit", "FILE",
                                    "If some hosts keep the launch from starting, list them there as JSON",
                                    [this](Text text) { unfit_file = text; }},
                               });
}

void RunOptions::reject_conflicts() const {
  if (preflight && (dry_run || resume)) {
    throw Error("--preflight cannot be combined with --dry-run or --resume");
  }
  if (plan_for && (rehearsal || resume)) {
    throw Error("--plan-for cannot be combined with --rehearse or --resume");
  }
}

double RunOptions::case_timeout_s(const Case& planned) const {
  // 90 s outlasts InfiniBand's 30 s of retries, so NCCL can still name the peer and the adapter.
  return planned.fixed_s + timeout_s.value_or(90 + 10 * std::max(planned.estimate_s - planned.fixed_s, 0.0));
}

double RunOptions::setup_timeout_s() const { return timeout_s ? *timeout_s + 3 : 120; }

}  // namespace shakedown
