#include <unistd.h>

#include <cstdio>

#include "analysis/cli/request.h"
#include "analysis/import/host_names.h"
#include "analysis/import/tables/racks.h"
#include "analysis/judge/judge.h"
#include "analysis/report/document.h"
#include "analysis/report/host_figures.h"
#include "analysis/retest/retests.h"
#include "lib/core/built_in.h"
#include "lib/core/host_list.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

std::string render_document(const Document& document, Verdict verdict, const AnalyzeRequest& request) {
  const Language say(request.language);
  if (request.format == "html") return render_html(document, verdict, say);
  if (request.format == "markdown") return render_markdown(document, say);
  Terminal terminal = request.output.empty() ? Terminal::of_output() : Terminal{};
  if (request.full) terminal.columns = unlimited_columns;
  return render_text(document, say, terminal);
}

std::string render(const Report& report, const AnalyzeRequest& request) {
  const std::string& format = request.format;
  if (format == "json") return render_json(report);
  if (format == "csv") return render_csv(report);
  if (format == "junit") return render_junit(report);
  if (format == "prometheus") return render_prometheus(report);
  if (format == "xlsx") return render_xlsx(report, Language(request.language));
  if (format == "inventory") return render_inventory(report);
  if (format == "text" && request.judging.gate) return render_gate(report, Language(request.language));
  return render_document(format == "text"      ? compose(report, request.full ? Detail::full : Detail::glance)
                         : format == "summary" ? compose_summary(report)
                                               : compose_handover(report),
                         report.verdict, request);
}

void deliver(const std::string& text, const Path& output) {
  if (!output.empty()) return write_file(output, text);
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    throw_system_error("write the report");
  }
}

/// A slip such as `analyze results.h5 -o results.h5` must not cost the measurements.
class OutputGuard {
 public:
  void add(const Path& file) { in_use_.push_back(file); }
  void add(const Inputs& inputs) { in_use_.insert(in_use_.end(), inputs.files.begin(), inputs.files.end()); }
  void add(const Profile& profile) {
    const Strings built_in = built_in_profile_names();
    for (const std::string& origin : profile.origins)
      if (!has(built_in, origin)) add(origin);
  }

  void check(const Path& output) const {
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(output, ignored)) return;
    const auto is_output = [&](const Path& file) {
      return std::filesystem::equivalent(file, output, ignored);
    };
    if (read_system_file(output).value_or("").starts_with("\x89HDF") ||
        std::ranges::any_of(in_use_, is_output))
      throw Error("-o would overwrite {}, which holds results or a profile in use", output.string());
  }

 private:
  std::vector<Path> in_use_;
};

/// Several go into a folder each, as results.json.
void deliver_each(const std::map<std::string, std::string>& files, const Path& output,
                  const OutputGuard& guard) {
  if (files.size() == 1 && !std::filesystem::is_directory(output)) {
    return deliver(files.begin()->second, output);
  }
  if (output.empty() || std::filesystem::is_regular_file(output)) {
    throw Error("there are {} sweeps, one for each GPU and MPS setting; name a folder for them with -o",
                files.size());
  }
  for (const auto& [name, text] : files) guard.check(output / name / "results.json");
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(output / name);
    write_file(output / name / "results.json", text);
  }
}

Inputs read_some(const std::vector<Path>& paths, const ImportHints& hints) {
  Inputs inputs = read_inputs(paths, hints);
  for (const Message& message : inputs.unreadable) print_problem("analyze", message.english());
  return inputs;
}

/// Throws if none of it can be read.
Inputs read_earlier(const Path& path, const ImportHints& hints) {
  Inputs inputs = read_some({path}, hints);
  if (inputs.runs.empty()) throw Error("{} holds nothing to compare with", path.string());
  return inputs;
}

/// Each as its own retests left it.
EarlierRuns read_earlier_runs(const AnalyzeRequest& request, const Inputs& current) {
  EarlierRuns earlier_runs;
  auto& [baselines, history] = earlier_runs;
  for (const Path& path : request.baseline) {
    baselines.push_back(
        {request.baseline.size() > 1 ? path.string() : "", read_earlier(path, request.hints)});
  }
  if (is_a_folder_of_runs(request.history)) {
    history = read_folder_of_runs(request.history[0], current, request.hints);
  } else {
    for (const Path& path : request.history) history.push_back(read_earlier(path, request.hints));
  }
  for (Baseline& baseline : baselines) apply_retests(baseline.inputs, request.judging);
  for (Inputs& run : history) apply_retests(run, request.judging);
  return earlier_runs;
}

Verdict show_host(const Report& report, const std::string& wanted, const AnalyzeRequest& request) {
  const std::string name = name_in_inputs(*report.inputs, wanted);
  const HostIndex& hosts = report.host_index;
  Strings names;
  for (HostId host = 0; host < hosts.count(); ++host) names.push_back(hosts.name_of(host));
  if (!has(names, name)) {
    throw Error("--show: no input names the host '{}'. They name {}", wanted,
                names.empty() ? "none" : short_host_list(names).english());
  }
  const auto own = std::ranges::find(report.hosts, name, &HostVerdict::name);
  const Verdict verdict = own == report.hosts.end() ? Verdict::incomplete : own->status;
  deliver(render_document(compose_host(report, hosts.id_of(name)), verdict, request), request.output);
  return verdict;
}

/// Returns the verdict that the exit code is to give.
Verdict deliver_answer(const Report& report, const AnalyzeRequest& request, const OutputGuard& guard) {
  if (request.shown_host) return show_host(report, *request.shown_host, request);
  if (request.best > 0) {
    deliver(printable(host_list(best_hosts(report, request.best))) + "\n", request.output);
    return Verdict::pass;
  }
  if (request.letter) {
    const std::optional<Document> letter = compose_letter(report, *request.letter);
    if (!letter) {
      print_line(fmt::format("There is no letter: the {} has no fault to answer for",
                             name_of(*request.letter).english()));
      return report.verdict;
    }
    deliver(render_document(*letter, report.verdict, request), request.output);
  } else if (request.certificate) {
    deliver(render_document(compose_certificate(report), report.verdict, request), request.output);
  } else if (request.format == "results-json") {
    deliver_each(render_results_json(report), request.output, guard);
  } else {
    deliver(render(report, request), request.output);
  }
  if (!request.output.empty()) {
    print_line(fmt::format("Verdict: {}. The {} is in {}", report.headline().english(),
                           request.letter        ? "letter"
                           : request.certificate ? "certificate"
                                                 : "report",
                           request.output.string()));
  }
  return report.verdict;
}

/// Throws Error for bad usage, or when no input can be read.
ExitCode run_analyze(const Strings& arguments) {
  AnalyzeRequest request = read_analyze_request(arguments);
  if (request.answer) {
    deliver(*request.answer, {});
    return ExitCode::pass;
  }
  OutputGuard guard;
  guard.add(request.judging.profile);
  guard.add(request.racks);
  for (const auto* named : {&request.inputs, &request.baseline, &request.retests, &request.history})
    for (const Path& path : *named) guard.add(path);
  guard.check(request.output);
  if (request.show_profile) {
    const Profile profile = load_profile(request.judging.profile);
    guard.add(profile);
    guard.check(request.output);
    deliver(to_yaml(profile), request.output);
    return ExitCode::pass;
  }
  if (request.format == "xlsx" && request.output.empty() && ::isatty(STDOUT_FILENO) != 0)
    throw Error("a workbook is not for a terminal; name a file with -o");

  Inputs inputs = read_some(request.inputs, request.hints);
  if (inputs.runs.empty()) return ExitCode::usage;
  if (!request.cluster_name.empty()) inputs.cluster_name = request.cluster_name;
  for (const Path& path : request.retests) add_retest(inputs, read_some({path}, request.hints));
  if (!request.hosts.empty()) expect_hosts(inputs, request.hosts);
  request.judging = with_stored_choices(request.judging, inputs);
  apply_retests(inputs, request.judging);

  EarlierRuns earlier_runs = read_earlier_runs(request, inputs);
  std::vector<Inputs*> compared{&inputs};
  for (Inputs& earlier : earlier_runs.history) compared.push_back(&earlier);
  for (Baseline& baseline : earlier_runs.baselines) compared.push_back(&baseline.inputs);
  for (const Inputs* read : compared) guard.add(*read);
  guard.check(request.output);
  if (compared.size() > 1) unify_host_names(compared);
  for (std::string& host : request.judging.without) host = name_in_inputs(inputs, host);
  // Only now, since each host of a slow rack has its own retest.
  if (!request.racks.empty()) inputs.racks = read_racks(request.racks, inputs);
  if (!request.derived_name.empty()) {
    deliver(to_yaml(derive_profile(inputs, request.derived_name, request.derived_tolerance)), request.output);
    return ExitCode::pass;
  }

  const Report report = assess(inputs, request.judging, earlier_runs);
  if (report.profile) guard.add(*report.profile);
  guard.check(request.output);
  const Verdict verdict = deliver_answer(report, request, guard);
  // Returning would free a large report piece by piece, which takes a twentieth of the run.
  std::exit(static_cast<int>(verdict));  // NOLINT(concurrency-mt-unsafe): there is one thread
}

}  // namespace
}  // namespace shakedown

int main(int argc, char** argv) {
  try {
    return static_cast<int>(shakedown::run_analyze({argv + 1, argv + argc}));
  } catch (const std::exception& error) {
    shakedown::print_problem("analyze", error.what());
    return static_cast<int>(shakedown::ExitCode::usage);
  }
}
