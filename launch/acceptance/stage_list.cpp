#include "launch/acceptance/acceptance.h"
#include "lib/core/host_list.h"
#include "lib/core/terminal.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

/// Whether the profile says what it requires, and that is neither GPUs nor this kind of test.
bool does_without(const Request& request, Scope scope) {
  if (request.profile.empty()) return false;
  const Profile profile = parse_profile(request.limits, request.profile);
  std::vector<Selector> named = profile.required;
  bool requires_some = !named.empty();
  for (const Limit& limit : profile.limits) {
    named.push_back(limit.selector);
    requires_some = requires_some || limit.required;
  }
  const auto asks = [&](const Selector& selector) {
    return !selector.undeclared &&
           ((scope == Scope::node && !selector.program.empty()) ||
            std::ranges::any_of(selector.tests, [&](const Test& test) { return test.is(scope); }));
  };
  return requires_some && !profile.needs_gpus && profile.required_items.empty() &&
         std::ranges::none_of(named, asks);
}

/// By the program's own plan for so many hosts.
double estimate_s(const Stage& stage, const Shape& shape) {
  Strings words = stage.words();
  const std::string program = std::exchange(words[0], our_program(words[0]));
  for (std::string& word : words) word = shell_quoted(word);
  const std::string plan =
      output_of(fmt::format("{} --plan-for {}", join(words, " "), shape.name()), 120).value_or("");
  constexpr std::string_view label = "estimated time ";
  for (const std::string& line : split(plan, "\n")) {
    if (line.starts_with("Plan: ")) return parse_duration(line.substr(line.find(label) + label.size()));
    if (line.starts_with(program + ": ")) throw Error("{}", line);
  }
  throw Error("{} gave no plan: {}", program, plan.substr(0, 300));
}

}  // namespace

std::vector<Stage> stages_of(const Request& request, const Pass& pass, const std::string& shared_flags,
                             const std::string& topology_flags) {
  const bool gpus = request.gpus > 0;
  const int ranks = std::max(*request.gpus, 1);
  const std::string sweep = (request.preset == "quick" ? " --config quick" : "") + shared_flags + " ";
  const std::string nccl = (gpus ? "" : "--backend mpi -b 1M -e 4M ") + request.nccl_flags;
  const std::string rdma = topology_flags + sweep + request.rdma_flags;

  std::vector<Stage> stages;
  if (gpus || !does_without(request, Scope::node))
    stages.push_back({"node_check", ranks, "node_check" + sweep + request.node_flags});
  if (pass.rdma && (gpus || !does_without(request, Scope::rdma)))
    stages.push_back({"rdma_matrix", 1, "rdma_matrix" + rdma});
  if (gpus) {
    // The user's flags come last and win, except over what makes this stage.
    stages.push_back({"rdma_gpu", 1,
                      "rdma_matrix --tests ib_write_bw --patterns basic" + rdma + " --memory gpu",
                      Stage::When::after_rdma});
  }
  if (pass.collectives)
    stages.push_back({"nccl_matrix", ranks, "nccl_matrix" + topology_flags + sweep + nccl});
  if (pass.collectives && ranks > 1 && pass.launcher.nodes() > 1) {
    stages.push_back(
        {"rail_aligned", ranks,
         "nccl_matrix --rail-aligned --collectives allreduce" + topology_flags + sweep + nccl + " --gpus all",
         Stage::When::after_the_network});
  }
  if (pass.launcher.nodes() > 1) {
    stages.push_back({"locate", ranks,
                      "nccl_matrix --locate" + topology_flags + shared_flags + " " + nccl +
                          " --nodes 2 --gpus all --collectives allreduce",
                      pass.repeats_the_search ? Stage::When::after_the_network : Stage::When::after_a_miss});
  }
  if (pass.storage && !request.directory.empty()) {
    // All ranks tell each other their times, which grows with their square.
    constexpr int most_ranks = 1024;
    stages.push_back({"storage_check",
                      std::clamp(most_ranks / pass.launcher.nodes(), 1, ranks),
                      "storage_check" + sweep + request.storage_flags,
                      Stage::When::always,
                      {"--directory", request.directory}});
  }
  if (pass.soak && request.soak_s > 0) {
    stages.push_back({"soak_check", ranks,
                      fmt::format("soak_check --duration {}s{}{}", request.soak_s, shared_flags,
                                  gpus ? "" : " --backend mpi")});
  }
  return stages;
}

void print_stages(Request request) {
  const Launcher& launcher = request.launcher;
  const bool here = launcher.hosts.empty() && variable("SLURM_JOB_ID").empty();
  const bool assumed = !request.gpus && !here;
  if (!request.gpus) request.gpus = here ? count_gpus(launcher, request.patience_s).value_or(0) : 8;
  const auto say = [terminal = Terminal::of_output()](const std::string& text, std::size_t indent = 0) {
    fmt::print("{}", terminal.paragraph(text, indent));
  };
  say(fmt::format("{}{}, with {} each{}", counted(static_cast<std::size_t>(launcher.nodes()), "host"),
                  launcher.hosts.empty() ? "" : " (" + host_list(launcher.hosts) + ")",
                  counted(static_cast<std::size_t>(*request.gpus), "GPU"),
                  assumed ? " (assumed; --gpus-per-node sets it)" : ""));
  say("Profile: " + (request.profile.empty() ? "by GPU model" : request.profile));
  double total_s = 0;
  for (const Stage& stage : stages_of(request, {.launcher = launcher}, "", "")) {
    // Such a plan has a rail for each rank.
    const int ranks =
        stage.line.starts_with("rdma_matrix") ? std::max(*request.gpus, 1) : stage.ranks_per_node;
    double each_s = 0;
    try {
      each_s = estimate_s(stage, {launcher.nodes(), ranks});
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
                    join(stage.words(), " ")),
        6);
  }
  say(fmt::format("In all about {}, for H100s with a rail each. Nothing was measured",
                  format_duration(total_s)));
}

}  // namespace shakedown
