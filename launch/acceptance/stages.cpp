#include <fcntl.h>

#include <fstream>
#include <iostream>

#include "analysis/import/inputs.h"
#include "analysis/verdict/assess.h"
#include "launch/acceptance/acceptance.h"
#include "lib/core/clock.h"
#include "lib/results/ledger.h"
#include "lib/results/lock.h"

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
  const auto show = [&] {
    const std::string news(std::istreambuf_iterator<char>(unseen), {});
    if (!news.empty()) silent.restart();
    std::cout << news << std::flush;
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
  return status;
}

bool has_ended(const Path& results) try { return read_ledger(results).ended; } catch (const Error&) {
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

/// Whether the stage needs no further call. No failure of it stops the others.
bool run_stage(const Request& request, const std::string& name, int ranks, const std::string& line) try {
  const std::string log = "logs/" + name + ".txt";
  const std::string results = "results/" + name + ".h5";
  Strings words = split(line + " -o " + results, " \t\n");
  const std::string program = words[0];
  bool done = has_ended(results);
  if (done) {
    print_line("== " + name + " has finished");
  } else if (!interrupted()) {
    print_line("== " + name);
    Strings quoted = request.launcher.command(ranks, words);
    for (std::string& word : quoted) word = shell_quoted(word);
    write_file("configs/" + name + ".command", join(quoted, " ") + "\n");
    words[0] = our_program(program);
    if (has_content(results)) words.emplace_back("--resume");
    const int status = supervise_launcher(request.launcher.command(ranks, words), log, results,
                                          request.patience_s.value_or(600));
    // A refusal would only be repeated, so it does not keep the folder open for the next call.
    done = status == static_cast<int>(ExitCode::usage) || has_ended(results);
  }
  // With no results there would be nothing to keep the verdict from passing without this stage.
  const Path note = "results/" + name + ".txt";
  fs::remove(note);
  if (!has_content(results))
    write_file(note, "Not measured by " + name + ": " + complaint_in(log, program) + "\n");
  return done;
} catch (const std::exception& error) {
  print_problem("accept", error.what());
  std::ofstream("results/" + name + ".txt") << "Not measured by " << name << ": " << error.what() << "\n";
  return false;
}

bool fabric_fell_short() try {
  const Inputs inputs = read_inputs({"results/nccl_matrix.h5"}, {});
  return std::ranges::any_of(assess(inputs, {}).results, [](const Result& result) {
    return result.status == Status::fail && result.measurement->shape.nodes > 1;
  });
} catch (const std::exception&) {
  return false;  // analyze will say what is wrong with the file.
}

}  // namespace

bool measure(const Request& request) {
  const int ranks = std::max(*request.gpus, 1);
  const std::string profile = request.profile.empty() ? " " : " --profile configs/profile.yaml ";
  const std::string sweep = (request.preset == "quick" ? " --config quick" : "") + profile;
  std::string nccl = request.nccl_flags;
  if (request.gpus == 0) {
    if (request.reached) {
      print_line(
          "No GPU was found, so the collectives run on MPI and host memory. That tests the launch, and "
          "cannot pass.");
    }
    nccl.insert(0, "--backend mpi -b 1M -e 4M ");
  }
  if (const std::string snapshot = "snapshots/hosts.h5"; !fs::exists(snapshot) && !interrupted()) {
    print_line("== preflight");
    supervise_launcher(
        request.launcher.command(ranks, {our_program("node_check"), "--preflight", "-o", snapshot}),
        "snapshots/hosts.txt", snapshot, request.patience_s.value_or(600));
  }
  const std::string topology = settle_topology(request);
  bool done = run_stage(request, "node_check", ranks, "node_check" + sweep + request.node_flags);
  done &= run_stage(request, "rdma_matrix", 1, "rdma_matrix" + topology + sweep + request.rdma_flags);
  if (request.gpus > 0 && has_content("results/rdma_matrix.h5")) {
    // The user's flags come last and win, except over what makes this stage.
    done &= run_stage(request, "rdma_gpu", 1,
                      "rdma_matrix --tests ib_write_bw --patterns basic" + topology + sweep +
                          request.rdma_flags + " --memory gpu");
  }
  done &= run_stage(request, "nccl_matrix", ranks, "nccl_matrix" + topology + sweep + nccl);
  if (request.launcher.nodes() > 1 && fabric_fell_short()) {
    done &= run_stage(
        request, "locate", ranks,
        "nccl_matrix --locate" + topology + profile + nccl + " --nodes 2 --gpus all --collectives allreduce");
  }
  return done && !interrupted();
}

}  // namespace shakedown
