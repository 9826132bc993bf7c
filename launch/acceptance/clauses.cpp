// Sets the clauses of a contract against the plan.

#include "launch/acceptance/plan.h"
#include "launch/acceptance/run_folder.h"
#include "lib/core/files/temporary_folder.h"
#include "lib/core/host_list.h"
#include "lib/core/process/process.h"
#include "lib/core/terminal.h"
#include "lib/model/profile/profile_file.h"
#include "lib/plan/plan.h"
#include "lib/plan/rdma_case.h"
#include "lib/plan/soak_case.h"

namespace shakedown {
namespace {

std::string name_of(const Limit& limit, const Test& test) {
  return (limit.clause.empty() ? "" : "clause " + limit.clause + ", ") + limit.describe(test).english();
}

[[noreturn]] void refuse(const Limit& limit, const Test& test, const std::string& need) {
  throw Error("the profile requires {}, which needs {}", name_of(limit, test), need);
}

/// Each stage's own plan, as its program makes it for hosts that need not be here.
class StagePlans {
 public:
  StagePlans(const Request& request, std::size_t hosts)
      : stages(plan_stages(request.options, request.profile, hosts)),
        request_(request),
        hosts_(static_cast<int>(hosts)) {
    if (request.profile) {
      write_file(scratch_.path() / "profile.yaml",
                 to_yaml(fitted_.emplace(request.profile->for_fleet_of(hosts))));
    }
  }

  /// Throws if the program refuses its flags.
  const Plan& of(const Stage& stage) {
    if (const auto found = plans_.find(stage.name); found != plans_.end()) return found->second;
    // Such a plan has a rail for each rank.
    const int ranks =
        stage.program() == "rdma_matrix" ? std::max(request_.options.gpus, 1) : stage.ranks_per_node;
    const Path file = scratch_.path() / stage.name;
    Invocation command{stage.words};
    command.words[0] = our_program(stage.program());
    command.words.insert(command.words.end(),
                         {"--plan-for", Shape{hosts_, ranks}.name(), "--write-plan", file});
    if (fitted_) command.words.insert(command.words.end(), {"--profile", scratch_.path() / "profile.yaml"});
    // With a launcher's variables it would take itself for one of several ranks.
    const std::string said = output_of("env -u SLURM_STEP_NUM_TASKS " + command.text(), 120).value_or("");
    if (!fs::exists(file)) {
      throw Error("{}",
                  said.empty() ? stage.program() + " gave no plan" : std::string(trim(said.substr(0, 600))));
    }
    return plans_[stage.name] = parse_json(content_of(file)).get<Plan>();
  }

  /// The stage that measures a clause's test, and the seconds that its cases take there.
  std::optional<std::pair<std::string, double>> find(const Limit& stated, const Test& test) {
    const Limit& limit = fitted_->limits.begin()[&stated - request_.profile->limits.data()];
    const std::string program = !limit.selector.program.empty() ? limit.selector.program
                                : test.is(Scope::collective)    ? "nccl_matrix"
                                : test.is(Scope::rdma)          ? "rdma_matrix"
                                                                : "node_check";
    for (const Stage& stage : stages) {
      if (stage.program() != program || stage.when == Stage::When::after_a_miss || stage.name == "workload" ||
          (stage.name == "rail_aligned") != (limit.selector.variant == split_variant) ||
          (hosts_ > 2 && limit.all_pairs && !stage.name.ends_with("_pairs")))
        continue;
      Plan part = of(stage);
      std::erase_if(part.cases,
                    [&](const Case& planned) { return !measures(planned, limit, test, program); });
      if (!part.cases.empty()) return std::pair(stage.name, part.estimate_s());
    }
    return std::nullopt;
  }

  Stages stages;

 private:
  static bool measures(const Case& planned, const Limit& limit, const Test& test,
                       const std::string& program) {
    if (!planned.skip_reason.empty() || planned.diagnostic) return false;
    if (test.is(Scope::node) || test.is(Scope::training)) {
      return test->program.empty()           ? planned.item == test->item
             : test->program == "soak_check" ? planned.timeline
                                             : has(planned.series, test.name());
    }
    const std::string& wanted = limit.selector.variant;
    const std::string variant =
        test.is(Scope::rdma) ? planned.parameters.value("pattern", "") : planned.variant;
    const bool is_its_variant = wanted.empty()
                                    ? !test.is(Scope::rdma) || variant == "one_rail" || variant == "loopback"
                                    : variant == wanted || has(planned.also_covers, wanted);
    const auto sizes = planned.parameters.value("sizes", std::vector<std::uint64_t>{});
    return test == planned.test.c_str() && is_its_variant &&
           limit.selector.matches(test, test.is(Scope::rdma) ? Shape{} : planned.shape(), program) &&
           (limit.statistic.kind != Statistic::Kind::size || has(sizes, limit.statistic.bytes));
  }

  const Request& request_;
  int hosts_;
  TemporaryFolder scratch_;
  std::optional<Profile> fitted_;
  std::map<std::string, Plan> plans_;
};

/// Such a clause's results must be given to analyze beside the run folder.
bool is_of_another_program(const Limit& limit, const Test& test) {
  return limit.selector.undeclared || limit.selector.program == "train_scaling" ||
         (test.is(Scope::training) && limit.selector.program.empty());
}

std::string need_of(const Limit& limit, const Test& test, const Request& request, std::size_t hosts) {
  const auto least = [](const CountSet& counts) {
    return counts.ranges.empty() || counts.all ? 1 : counts.ranges[0].least;
  };
  if (std::cmp_greater(least(limit.selector.nodes), hosts)) {
    return fmt::format("{} hosts, and there {}. Name them with --hosts", least(limit.selector.nodes),
                       hosts == 1 ? "is 1" : fmt::format("are {}", hosts));
  }
  if (least(limit.selector.gpus_per_node) > std::max(request.options.gpus, 1)) {
    return fmt::format("{} GPUs on each host, and there are {}. See --gpus-per-node",
                       least(limit.selector.gpus_per_node), request.options.gpus);
  }
  const char* flags = test.is(Scope::collective) ? "--nccl-flags"
                      : test.is(Scope::rdma)     ? "--rdma-flags"
                      : test->program.empty()    ? "--node-flags"
                                                 : "--storage-flags";
  return fmt::format("a case that the plan lacks. Add it with {}, or leave out the flags that exclude it",
                     flags);
}

/// "clause 3.2, allreduce 2x8: nccl_matrix, about 40 s" for each. Throws at one that is required and in no
/// stage.
Strings place_clauses(StagePlans& plans, const Request& request, std::size_t hosts) {
  Strings lines;
  for (const Limit* limit : clauses_of(request.profile)) {
    for (const Test& test : limit->selector.tests) {
      if (is_of_another_program(*limit, test)) {
        lines.push_back(name_of(*limit, test) +
                        ": no stage. Run its program yourself, and give analyze its results too");
      } else if (const auto found = plans.find(*limit, test)) {
        lines.push_back(fmt::format("{}: {}, about {}", name_of(*limit, test), found->first,
                                    format_duration(found->second)));
      } else if (limit->required || limit->all_pairs) {
        refuse(*limit, test, need_of(*limit, test, request, hosts));
      } else {
        lines.push_back(name_of(*limit, test) + ": not run, and not required. It needs " +
                        need_of(*limit, test, request, hosts));
      }
    }
  }
  return lines;
}

void print_stages(StagePlans& plans, const std::function<void(const std::string&, std::size_t)>& say) {
  double total_s = 0;
  bool has_reported = false;
  for (const Stage& stage : plans.stages) {
    if (stage.is_long && !std::exchange(has_reported, true))
      say(fmt::format("The interim report comes here, after about {}", format_duration(total_s)), 2);
    double each_s = 0;
    try {
      each_s = plans.of(stage).estimate_s();
    } catch (const Error&) {
      // The matrix took the same flags, so these keep it off the network.
      if (stage.when == Stage::When::after_the_network) continue;
      throw;
    }
    const bool maybe = stage.when == Stage::When::after_a_miss;
    if (!maybe) total_s += each_s;
    say(fmt::format("{}: about {}{}", stage.name, format_duration(each_s),
                    maybe ? ", only if a case between nodes fails" : ""),
        2);
    say(fmt::format("{} on each host: {}", counted(static_cast<std::size_t>(stage.ranks_per_node), "rank"),
                    join(stage.words, " ")),
        6);
  }
  say(fmt::format("In all about {}, if the GPUs are H100s with one port each. Nothing was measured",
                  format_duration(total_s)),
      0);
}

}  // namespace

void take_options_from_the_profile(Request& request) {
  AcceptOptions& options = request.options;
  const double asked_s = options.soak_s;
  for (const Limit* limit : clauses_of(request.profile)) {
    if (!has(limit->selector.tests, soak_series::duration)) continue;
    if (asked_s > 0 && asked_s < limit->value * (1 - limit->tolerance) && limit->required)
      refuse(*limit, limit->selector.tests[0], fmt::format("--soak {}s, or no --soak", limit->value));
    if (asked_s == 0) {
      options.soak_s =
          std::max(options.soak_s, parse_soak_duration(fmt::format("{}s", std::fmax(limit->value, 10))));
    }
  }
  for (const Limit* limit : clauses_of(request.profile)) {
    const Test& test = limit->selector.tests[0];
    if (!limit->required) continue;
    if (limit->selector.program == "soak_check" && options.soak_s == 0)
      refuse(*limit, test, "a soak. Say how long with --soak");
    if (limit->selector.program == "storage_check" && options.directory.empty())
      refuse(*limit, test, "a test of the storage. Say where with --directory");
    if (limit->path != Limit::Path::any && !request.captures_topology && request.topologies.empty())
      refuse(*limit, test, "the switches. Name a file with --topology, or leave that flag out");
  }
}

void check_clauses(const Request& request, std::size_t hosts) {
  // With no GPU such a profile cannot pass in any case, and the run says so.
  if (clauses_of(request.profile).empty() || (request.profile->needs_gpus && request.options.gpus == 0))
    return;
  StagePlans plans(request, hosts);
  place_clauses(plans, request, hosts);
}

void print_plan(Request request, const Launcher& launcher) {
  const Strings hosts = request.hosts.empty() ? launcher.own_hosts() : request.hosts;
  const bool here = launcher.shares_the_folder() && hosts == Strings{this_machine()};
  const bool assumed = !request.gpus && !here;
  request.options.gpus = request.gpus ? *request.gpus
                         : here       ? launcher.probe(hosts, {}, request.patience_s)[0].gpus
                                      : 8;
  StagePlans plans(request, hosts.size());
  Strings clauses = place_clauses(plans, request, hosts.size());
  const auto say = [terminal = Terminal::of_output()](const std::string& text, std::size_t indent) {
    fmt::print("{}", terminal.paragraph(text, indent));
  };
  say(fmt::format("{}{}, with {} each{}", counted(hosts.size(), "host"),
                  here ? "" : " (" + host_list(hosts) + ")",
                  counted(static_cast<std::size_t>(request.options.gpus), "GPU"),
                  assumed ? " (assumed; --gpus-per-node sets it)" : ""),
      0);
  say("Profile: " + (request.profile ? request.options.profile : "by GPU model"), 0);
  if (request.profile && !request.profile->hardware.clause.empty()) {
    clauses.push_back("clause " + request.profile->hardware.clause +
                      ", the driver and the firmware: node_check, as it starts");
  }
  if (request.profile && request.profile->hosts_passing >= 0) {
    clauses.push_back("clause " + request.profile->hosts_passing_clause +
                      ", the share of hosts that pass: the report");
  }
  for (const std::string& clause : clauses) say(clause, 2);
  if (!clauses.empty()) say("Stages:", 0);
  print_stages(plans, say);
  if (const std::string manifests = launcher.manifests(hosts, request.options.gpus); !manifests.empty()) {
    say("Nothing was created. A run would create what is in " + write_manifests(request, manifests).string(),
        0);
  }
}

}  // namespace shakedown
