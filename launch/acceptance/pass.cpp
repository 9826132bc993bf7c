#include "launch/acceptance/pass.h"

#include <fcntl.h>
#include <sys/file.h>

#include <fstream>
#include <iostream>

#include "analysis/decide/assess.h"
#include "analysis/import/inputs.h"
#include "analysis/retest/retests.h"
#include "launch/acceptance/hand_over.h"
#include "lib/core/clock.h"
#include "lib/core/host_list.h"
#include "lib/core/terminal.h"
#include "lib/core/units.h"
#include "lib/results/lock.h"
#include "lib/results/recorded_run.h"

namespace shakedown {
namespace {

/// Shows and keeps a launcher's output, and ends it if that stops: no program is silent over two minutes.
int supervise_launcher(const Session& session, const Strings& hosts, const Invocation& command,
                       const Path& log, const Path& results) {
  const int patience_s = session.request.patience_s.value_or(600);
  std::error_code absent;
  const auto written_before = fs::last_write_time(results, absent);
  std::string since_the_start;
  // There is little to wait for once the program has let go of its file, or if the launch failed before it
  // took it.
  const auto is_over = [&] {
    return session.launcher.shares_the_folder() && !fs::exists(ResultsLock::path_for(results), absent) &&
           (fs::last_write_time(results, absent) != written_before || reports_an_error(since_the_start));
  };
  const File output(log, O_WRONLY | O_CREAT | O_APPEND);
  std::ifstream unseen(log, std::ios::ate);
  Stopwatch silent;
  Stopwatch unasked;
  BannerFilter banners;
  const Terminal terminal = Terminal::of_output();
  const auto show = [&] {
    const std::string news(std::istreambuf_iterator<char>(unseen), {});
    if (!news.empty()) silent.restart();
    constexpr std::size_t most_kept = 64 * kib;
    if (since_the_start.size() < most_kept) since_the_start += news;
    std::cout << terminal.painted(banners.pass(news)) << std::flush;
  };
  const int status = run_child(command, output.descriptor(), output.descriptor(), [&] {
    show();
    if (constexpr int between_questions_s = 10; unasked.seconds() > between_questions_s) {
      if (session.launcher.has_lost_any(hosts)) return false;
      unasked.restart();
      show();
    }
    const int quiet_s = static_cast<int>(silent.seconds());
    if (quiet_s < patience_s && (quiet_s < 45 || !is_over())) return !interrupted();
    std::ofstream(log, std::ios::app)
        << "accept: the launcher was silent for " << quiet_s << " s, and is ended\n";
    return false;
  });
  show();
  std::cout << banners.rest(status) << std::flush;
  return status;
}

bool has_ended(const Path& results) try {
  return has_content(results) && read_recorded_run(results).ended;
} catch (const Error&) {
  return false;
}

/// The ranks of a call that was killed take a moment to go.
void wait_for_the_last_writer(const Path& results) {
  const Descriptor lock(::open(ResultsLock::path_for(results).c_str(), O_RDWR | O_CLOEXEC));
  for (const Stopwatch waited; lock && waited.seconds() < 150 && !interrupted(); sleep_seconds(0.1))
    if (::flock(lock.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) return;
}

/// For people to read. Nothing is decided by it.
std::string complaint_in(const std::string& output, const std::string& program) {
  for (const std::string& line : split(output, "\n")) {
    if (line.starts_with(program + ": ")) return line.substr(program.size() + 2);
    if (line.starts_with("accept: ")) return line;
  }
  const std::string words = launchers_words(output);
  return "it was interrupted, or could not be launched" + (words.empty() ? "" : ": " + words);
}

class PassRunner {
 public:
  PassRunner(const Session& session, Pass pass)
      : session_(session),
        record_(session.folder.record),
        pass_(std::move(pass)),
        suffix_(pass_.attempt == 0 ? "" : fmt::format(".retest-{}", pass_.attempt)) {
    for (const Stage& stage : pass_.stages) {
      if (std::ranges::count(attempt().stages, stage.name, &StageRecord::name) == 0)
        attempt().stages.push_back({stage.name});
    }
    session.folder.save();
    fs::create_directories(results_of_attempt("results", pass_.attempt));
  }

  /// Takes the hosts' inventory. A driver that hangs shows here first.
  void preflight() {
    const std::string snapshot = "snapshots/hosts" + suffix_;
    while (!has_content(snapshot + ".h5") && !interrupted()) {
      print_line("== preflight");
      static_cast<void>(start(present(pass_.hosts), std::max(record_.options.gpus, 1),
                              {"node_check", "--preflight"}, snapshot + ".txt", snapshot + ".h5"));
      if (!leave_out(unfit_hosts())) return;
    }
  }

  /// No failure of a stage stops the others.
  bool run_stages() {
    const std::string topology = capture_topology(session_, present(pass_.hosts));
    bool done = true;
    bool has_reported = pass_.attempt > 0;
    for (Stage stage : pass_.stages) {
      try {
        if (stage.is_long && !std::exchange(has_reported, true) && !interrupted() &&
            !has_content(results_of(stage.name)))
          report_so_far(session_);
        // Whether it is needed is known only once the stage before it has ended.
        if (stage.when != Stage::When::always && interrupted()) continue;
        record_of(stage).needed =
            !record_of(stage).launches.empty() || has_content(results_of(stage.name)) || is_needed(stage);
        session_.folder.save();
        if (!record_of(stage).needed) continue;
        if (!record_.options.profile.empty()) stage.add("--profile configs/profile.yaml");
        if (stage.program().ends_with("_matrix")) stage.add(topology);
        done = run(stage) && done;
      } catch (const std::exception& error) {
        print_problem("accept", error.what());
        record_of(stage).complaint = error.what();
        done = false;
      }
    }
    return done && !interrupted();
  }

 private:
  AttemptRecord& attempt() { return record_.attempts.at(pass_.attempt); }
  StageRecord& record_of(const Stage& stage) {
    return *std::ranges::find(attempt().stages, stage.name, &StageRecord::name);
  }

  Strings present(Strings hosts) {
    std::erase_if(hosts, [&](const std::string& host) {
      return std::ranges::count(attempt().absences, host, &Absence::host) > 0;
    });
    return hosts;
  }

  [[nodiscard]] Path results_of(const std::string& stage, std::size_t launch = 1) const {
    return results_of_attempt("results", pass_.attempt) /
           (launch == 1 ? stage + ".h5" : fmt::format("{}.{}.h5", stage, launch));
  }

  [[nodiscard]] std::size_t last_launch_of(const std::string& stage) const {
    std::size_t launch = 1;
    while (has_content(results_of(stage, launch + 1))) ++launch;
    return launch;
  }

  bool is_needed(const Stage& stage) {
    if (stage.when == Stage::When::always) return true;
    if (stage.when == Stage::When::after_rdma) return has_content(results_of("rdma_matrix"));
    const Path matrix = results_of("nccl_matrix", last_launch_of("nccl_matrix"));
    if (!has_content(matrix) || present(pass_.hosts).size() < 2) return false;
    const Inputs inputs = read_inputs({matrix}, {});
    // The user's flags can keep the matrix within each node.
    return std::ranges::any_of(judge(inputs, {}).results, [&](const Result& result) {
      return result.measurement->shape.nodes > 1 && !result.group->hosts.empty() &&
             (stage.when == Stage::When::after_the_network || result.status == Status::fail);
    });
  }

  /// Whether the stage needs no further call. If a host keeps it from starting or dies in it, it is launched
  /// again on the rest.
  bool run(const Stage& stage) {
    for (;;) {
      const Strings hosts = present(stage.hosts.empty() ? pass_.hosts : stage.hosts);
      std::size_t number = last_launch_of(stage.name);
      if (has_ended(results_of(stage.name, number))) {
        print_line("== " + stage.name + " has finished");
        return true;
      }
      if (interrupted() || hosts.empty()) return hosts.empty();
      std::vector<Strings>& launches = record_of(stage).launches;
      if (has_content(results_of(stage.name, number)) && !launches.empty() && launches.back() != hosts)
        ++number;
      launches.resize(number);
      launches.back() = hosts;
      session_.folder.save();
      const Path results = results_of(stage.name, number);
      const int status = launch(stage, hosts, results);
      if (has_ended(results) && !session_.launcher.has_lost_any(hosts)) return true;
      if (interrupted()) return false;
      if (leave_out(unfit_hosts())) continue;
      // A refusal would only be repeated, so it does not keep the folder open for the next call.
      if (status == static_cast<int>(ExitCode::usage)) return !has_content(results);
      if (!leave_out(hosts_that_went(hosts, stage))) return false;
    }
  }

  int launch(const Stage& stage, const Strings& hosts, const Path& results) {
    print_line("== " + stage.name);
    Strings words = stage.words;
    words.insert(words.end(), {"-o", results});
    write_file("configs/" + stage.name + suffix_ + ".command",
               session_.launcher.recordable_command(hosts, stage.ranks_per_node, words) + "\n");
    words = stage.words;
    wait_for_the_last_writer(results);
    if (has_content(results)) words.emplace_back("--resume");
    const Path log = "logs/" + stage.name + suffix_ + ".txt";
    const std::size_t logged = content_of(log).size();
    const int status = start(hosts, stage.ranks_per_node, words, log, results);
    const std::string output = without_secrets(content_of(log).substr(logged), session_.launcher.options());
    record_of(stage).complaint = has_content(results) ? "" : complaint_in(output, stage.program());
    session_.folder.save();
    return status;
  }

  [[nodiscard]] int start(const Strings& hosts, int ranks_each, Strings words, const Path& log,
                          const Path& results) const {
    fs::remove(unfit_file);
    const Launcher& launcher = session_.launcher;
    words[0] = launcher.program_path(words[0]);
    words.insert(words.end(), {"-o", results, "--write-unfit", unfit_file});
    int status = static_cast<int>(ExitCode::incomplete);
    std::string problem = launcher.send_files(hosts, words);
    if (problem.empty()) {
      status = supervise_launcher(session_, hosts, session_.start(hosts, ranks_each, words), log, results);
      problem = launcher.fetch_results(hosts);
    }
    if (!problem.empty()) {
      print_problem("accept", problem);
      std::ofstream(log, std::ios::app) << "accept: " << problem << "\n";
    }
    return status;
  }

  /// Those for which the program has just refused to start.
  [[nodiscard]] std::vector<Absence> unfit_hosts() const {
    if (!has_content(unfit_file)) return {};
    auto unfit = parse_json(content_of(unfit_file)).get<std::vector<Absence>>();
    fs::remove(unfit_file);
    for (Absence& absence : unfit) absence.host = record_.address_of(absence.host);
    return unfit;
  }

  [[nodiscard]] std::vector<Absence> hosts_that_went(const Strings& hosts, const Stage& stage) const {
    std::vector<Absence> gone;
    for (const HostAnswer& answer :
         session_.launcher.probe(hosts, needs_of({stage}, {}), session_.request.patience_s))
      if (answer.absence) gone.push_back(*answer.absence);
    // If it is this machine that is cut off, the same command can go on later.
    return std::ranges::count(gone, Absence::Cause::not_reached, &Absence::cause) > 0 || interrupted()
               ? std::vector<Absence>{}
               : gone;
  }

  /// Returns whether there is a reason to launch again. What all hosts have alike is no reason to leave any
  /// out.
  bool leave_out(const std::vector<Absence>& absences) {
    const Strings before = present(pass_.hosts);
    if (absences.size() >= before.size()) return false;
    for (const Absence& absence : absences) {
      if (has(before, absence.host))
        print_line(describe(attempt().absences.emplace_back(absence)) + ". Going on with the other hosts");
    }
    session_.folder.save();
    return present(pass_.hosts).size() < before.size();
  }

  static constexpr const char* unfit_file = "logs/unfit.json";

  const Session& session_;
  AcceptRecord& record_;
  Pass pass_;
  /// What its logs' names end in.
  std::string suffix_;
};

}  // namespace

Invocation Session::start(const Strings& hosts, int ranks_each, const Strings& program) const {
  Invocation command = launcher.start(hosts, ranks_each, program);
  command.variables["PWD"] = folder.path;
  return command;
}

Assessment::Assessment(bool leaves_out) : inputs(read_inputs({"results"}, {})) {
  if (!leaves_out) inputs.without.clear();
  const JudgeOptions options = with_stored_choices({.complete = true}, inputs);
  apply_retests(inputs, options);
  report = assess(inputs, options);
}

HostNeeds needs_of(const Stages& stages, const AcceptOptions& options) {
  HostNeeds needs{{"node_check"}, options.directory};
  for (const Stage& stage : stages) add_once(needs.programs, stage.program());
  return needs;
}

bool measure(const Session& session, Pass pass) {
  PassRunner runner(session, std::move(pass));
  runner.preflight();
  return runner.run_stages();
}

}  // namespace shakedown
