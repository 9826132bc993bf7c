#include <fcntl.h>

#include <fstream>
#include <iostream>

#include "analysis/decide/assess.h"
#include "analysis/import/accept_notes.h"
#include "analysis/import/inputs.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/clock.h"
#include "lib/core/secrets.h"
#include "lib/core/terminal.h"
#include "lib/results/lock.h"
#include "lib/results/recorded_run.h"

namespace shakedown {
namespace {

/// Shows and keeps a launcher's output, and ends it if that stops: no program is silent over two minutes.
int supervise_launcher(const Strings& command, const Path& log, const Path& results, int patience_s) {
  std::error_code absent;
  const auto written_before = fs::last_write_time(results, absent);
  // Once the program has written its file and let go of it, there is little left to wait for.
  const auto program_left = [&] {
    return fs::last_write_time(results, absent) != written_before &&
           !fs::exists(ResultsLock::path_for(results), absent);
  };
  const File output(log, O_WRONLY | O_CREAT | O_APPEND);
  std::ifstream unseen(log, std::ios::ate);
  Stopwatch silent;
  BannerFilter banners;
  const Terminal terminal = Terminal::of_output();
  const auto show = [&] {
    const std::string news(std::istreambuf_iterator<char>(unseen), {});
    if (!news.empty()) silent.restart();
    std::cout << terminal.painted(banners.pass(news)) << std::flush;
  };
  const int status = run_child(command, output.descriptor(), output.descriptor(), [&] {
    show();
    const int quiet_s = static_cast<int>(silent.seconds());
    if (quiet_s < patience_s && (quiet_s < 45 || !program_left())) return !interrupted();
    std::ofstream(log, std::ios::app)
        << "accept: the launcher was silent for " << quiet_s << " s, and is ended\n";
    return false;
  });
  show();
  std::cout << banners.rest(status) << std::flush;
  return status;
}

bool has_ended(const Path& results) try { return read_recorded_run(results).ended; } catch (const Error&) {
  return false;
}

bool has_content(const Path& path) { return fs::is_regular_file(path) && !fs::is_empty(path); }

/// For people to read. Nothing is decided by it.
std::string complaint_in(const Path& log, const std::string& program) {
  for (const std::string& line : split(content_of(log), "\n")) {
    if (line.starts_with(program + ": ")) return line.substr(program.size() + 2);
    if (line.starts_with("accept: ")) return line;
  }
  return "it was interrupted, or could not be launched";
}

class Stages {
 public:
  Stages(const Request& request, Pass pass) : request_(request), pass_(std::move(pass)) {}

  /// No failure of it stops the others. If a host dies in it, it is launched again on the rest.
  void run(const Stage& stage) try {
    const std::string& name = stage.name;
    int launches = 1;
    while (fs::exists(results_of(name, launches + 1))) ++launches;
    while (!launch(stage, launches)) {
      const Strings dead = interrupted() ? Strings{} : dead_hosts(pass_.launcher, request_.patience_s);
      if (dead.empty()) {
        done_ = false;
        return;
      }
      shed_dead_hosts(pass_, dead);
      if (has_content(results_of(name, launches))) ++launches;
    }
  } catch (const std::exception& error) {
    print_problem("accept", error.what());
    std::ofstream(note_of(stage.name)) << not_measured_note << stage.name << ": " << error.what() << "\n";
    done_ = false;
  }

  void preflight(int ranks) const {
    const std::string snapshot = "snapshots/hosts" + pass_.suffix;
    if (fs::exists(snapshot + ".h5") || interrupted()) return;
    print_line("== preflight");
    supervise_launcher(
        pass_.launcher.command(ranks, {our_program("node_check"), "--preflight", "-o", snapshot + ".h5"}),
        snapshot + ".txt", snapshot + ".h5", request_.patience_s.value_or(600));
  }

  /// The user's flags can keep the matrix within each node.
  [[nodiscard]] bool used_the_network() const try {
    return std::ranges::any_of(read_recorded_run(last_matrix()).manifest.plan.cases, [](const Case& planned) {
      return planned.nodes > 1 && planned.skip_reason.empty() && planned.variant != workload_variant;
    });
  } catch (const std::exception&) {
    return false;
  }

  [[nodiscard]] bool fabric_fell_short() const try {
    const Inputs inputs = read_inputs({last_matrix()}, {});
    return pass_.launcher.nodes() > 1 &&
           std::ranges::any_of(assess(inputs, {}).results, [](const Result& result) {
             return result.status == Status::fail && result.measurement->shape.nodes > 1;
           });
  } catch (const std::exception&) {
    return false;  // analyze will say what is wrong with the file.
  }

  [[nodiscard]] Path results_of(const std::string& name, int launch = 1) const {
    return pass_.results / (launch == 1 ? name + ".h5" : fmt::format("{}.{}.h5", name, launch));
  }

  /// Whether no stage needs a further call.
  [[nodiscard]] bool done() const { return done_ && !interrupted(); }

 private:
  [[nodiscard]] Path last_matrix() const {
    int launches = 1;
    while (fs::exists(results_of("nccl_matrix", launches + 1))) ++launches;
    return results_of("nccl_matrix", launches);
  }

  [[nodiscard]] Path note_of(const std::string& name) const { return pass_.results / (name + ".txt"); }

  /// Whether the stage needs no further call.
  [[nodiscard]] bool launch(const Stage& stage, int number) const {
    const std::string& name = stage.name;
    const int ranks = stage.ranks_per_node;
    const std::string log = "logs/" + name + pass_.suffix + ".txt";
    const std::string results = results_of(name, number);
    Launcher launcher = pass_.launcher;
    if (name == "node_check" && pass_.node_hosts) launcher.hosts = *pass_.node_hosts;
    if (launcher.hosts.empty() && pass_.node_hosts) return true;
    Strings words = stage.words();
    words.insert(words.end(), {"-o", results});
    const std::string program = words[0];
    bool done = has_ended(results);
    if (done) {
      print_line("== " + name + " has finished");
    } else if (!interrupted()) {
      print_line("== " + name);
      Launcher shown = launcher;
      shown.flags = join(recordable_flags(split(launcher.flags, " \t\n")).words, " ");
      Strings quoted = shown.command(ranks, words);
      for (std::string& word : quoted) word = shell_quoted(word);
      write_file("configs/" + name + pass_.suffix + ".command", join(quoted, " ") + "\n");

      words[0] = our_program(program);
      if (has_content(results)) words.emplace_back("--resume");
      const int status =
          supervise_launcher(launcher.command(ranks, words), log, results, request_.patience_s.value_or(600));
      // A refusal would only be repeated, so it does not keep the folder open for the next call.
      done = status == static_cast<int>(ExitCode::usage) || has_ended(results);
    }
    // With no results there would be nothing to keep the verdict from passing without this stage.
    fs::remove(note_of(name));
    if (!has_content(results)) {
      write_file(note_of(name),
                 fmt::format("{}{}: {}\n", not_measured_note, name, complaint_in(log, program)));
    }
    return done;
  }

  const Request& request_;
  Pass pass_;
  bool done_ = true;
};

}  // namespace

bool measure(const Request& request, const Pass& pass) {
  if (request.gpus == 0 && request.reached) {
    print_line("No GPU was found, so the collectives run on MPI and host memory.");
    print_line("That tests the launch, and cannot pass a profile for GPUs.");
  }
  Stages stages(request, pass);
  stages.preflight(std::max(*request.gpus, 1));
  const std::string profile = request.profile.empty() ? "" : " --profile configs/profile.yaml";
  for (const Stage& stage : stages_of(request, pass, profile, capture_topology(request, pass.launcher))) {
    if (stage.when == Stage::When::after_rdma && !has_content(stages.results_of("rdma_matrix"))) continue;
    if (stage.when == Stage::When::after_the_network && !stages.used_the_network()) continue;
    if (stage.when == Stage::When::after_a_miss && !stages.fabric_fell_short()) continue;
    stages.run(stage);
  }
  return stages.done();
}

}  // namespace shakedown
