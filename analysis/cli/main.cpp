#include <unistd.h>

#include <cstdio>

#include "analysis/import/host_names.h"
#include "analysis/import/inputs.h"
#include "analysis/import/readers.h"
#include "analysis/judge/judge.h"
#include "analysis/report/document.h"
#include "analysis/retest/retests.h"
#include "lib/core/built_in.h"
#include "lib/core/host_list.h"
#include "lib/core/options.h"
#include "lib/model/collective.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

struct AnalyzeOptions {
  std::vector<Path> inputs;
  std::vector<Path> baseline;
  std::vector<Path> retests;
  std::vector<Path> history;
  Strings hosts;
  JudgeOptions judging;
  ImportHints hints;
  std::string format = "text";
  std::string language = "en";
  Path output;
  std::string derived_name;
  double derived_tolerance = 0.05;
  bool show_profile = false;
  bool full = false;
  std::string cluster_name;

  Options options() {
    using Text = const std::string&;
    const Strings formats{"text",         "summary", "markdown",   "html", "json",     "csv",
                          "results-json", "junit",   "prometheus", "xlsx", "inventory"};
    return {
        {"inputs", "INPUT ...",
         "Results files; the output of " + tools_that_are_read() +
             "; results.json; tables; topologies; or folders and archives of them",
         [this](Text text) { inputs.emplace_back(text); }},
        {"--profile", "NAME|FILE",
         "The limits to apply: a YAML file, or one of " + join(built_in_profile_names()),
         [this](Text text) { judging.profile = text; }},
        {"--rails", "NxGBIT", "Each node's rails, such as 4x400, for inputs with no inventory",
         [this](Text text) { judging.rails = Rails::parse(text); }},
        {"--nvlink-domain", "NODES",
         "How many of a run's nodes NVLink joins, for inputs that do not show it; 1 for none",
         [this](Text text) { judging.domain_nodes = parse_integer(text, 1, 100'000); }},
        {"--baseline", "INPUT ...", "An earlier run to compare with; repeat it for several",
         [this](Text text) { baseline.emplace_back(text); }},
        {"--retest", "INPUT ...",
         "A later run, which supersedes its hosts' earlier results; repeat it, in order",
         [this](Text text) { retests.emplace_back(text); }},
        {"--history", "INPUT ...", "An earlier run, to find the hosts that drift; repeat it, oldest first",
         [this](Text text) { history.emplace_back(text); }},
        {"--without", "HOSTS ...", "Judge the rest, leaving out these hosts, as in gpu[03,17]",
         [this](Text text) {
           if (expand_hosts(text).empty()) throw Error("the list of hosts is empty");
           for (const std::string& host : expand_hosts(text)) add_once(judging.without, host);
         }},
        {"--hosts", "HOSTS ...", "The hosts that must have results, as in gpu[001-128]",
         [this](Text text) {
           if (expand_hosts(text).empty()) throw Error("the list of hosts is empty");
           std::ranges::copy(expand_hosts(text), std::back_inserter(hosts));
         }},
        {"--complete", "", "Require every part of the profile", [this](Text) { judging.complete = true; }},
        {"--gate", "", "Judge a run of node_check's gate: require only its items, and print one line",
         [this](Text) { judging.gate = true; }},
        {"--format", "FORMAT", join(formats) + " (text)",
         [this, formats](Text text) { format = one_of("format", lower(text), formats); }},
        {"--full", "", "In text, list every result and cause, each on one line however long",
         [this](Text) { full = true; }},
        {"--cluster", "NAME", "What the report calls the cluster (what accept was told)",
         [this](Text text) { cluster_name = text; }},
        {"--lang", "en|zh", "The language of text, markdown and html (en)",
         [this](Text text) {
           language = one_of("language", lower(text), {"en", "zh"});
         }},
        {"-o,--output", "FILE", "Write the report here", [this](Text text) { output = text; }},
        {"--collective", "NAME", "For nccl-tests logs that do not show theirs",
         [this](Text text) {
           hints.collective = one_of("collective", canonical_test_name(text), names_of(tabled_tests()));
         }},
        {"--shape", "NxG", "For nccl-tests logs whose device list is missing or misleading",
         [this](Text text) { hints.shape = parse_shape(text); }},
        {"--derive-profile", "NAME", "Write a profile from the inputs, a known-good run, instead of a report",
         [this](Text text) { derived_name = text; }},
        {"--tolerance", "PERCENT", "How far a result may fall short of a derived limit (5)",
         [this](Text text) {
           derived_tolerance = to_number(text.substr(0, text.find('%'))).value_or(-1) / 100;
           if (!(derived_tolerance >= 0 && derived_tolerance < 1)) {
             throw Error("'{}' is not a percentage below 100", text);
           }
         }},
        {"--show-profile", "", "Print the profile named by --profile, with all that it extends",
         [this](Text) { show_profile = true; }},
    };
  }
};

std::string render(const Report& report, const AnalyzeOptions& options) {
  const std::string& format = options.format;
  if (format == "json") return render_json(report);
  if (format == "csv") return render_csv(report);
  if (format == "junit") return render_junit(report);
  if (format == "prometheus") return render_prometheus(report);
  if (format == "xlsx") return render_xlsx(report);
  if (format == "inventory") return render_inventory(report);
  const Language say(options.language);
  if (format == "html") return render_html(compose_handover(report), report.verdict, say);
  if (format == "markdown") return render_markdown(compose_handover(report), say);
  Terminal terminal = options.output.empty() ? Terminal::of_output() : Terminal{};
  if (options.full) terminal.columns = unlimited_columns;
  if (format == "summary") return render_text(compose_summary(report), say, terminal);
  return render_text(compose(report, options.full ? Detail::full : Detail::glance), say, terminal);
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

/// In `--retest later/*.log` the flag takes only the first file, and the others would count as the first
/// run's.
void refuse_stray_inputs(const Strings& arguments, const std::vector<Path>& inputs) {
  for (std::size_t at = 0; at + 2 < arguments.size(); ++at) {
    const std::string& flag = arguments[at];
    const Path stray = arguments[at + 2];
    if (!has(Strings{"--retest", "--history", "--baseline"}, flag) || !has(inputs, stray)) continue;
    const auto likeness = [&](const std::string& other) {
      return std::ranges::mismatch(stray.native(), other).in2 - other.begin();
    };
    const bool same_glob = likeness(arguments[at + 1]) > likeness(inputs.back());
    if (stray == inputs.front() && !same_glob) continue;
    throw Error(
        "{} takes one input, so {} would be judged with the main ones. Give the flag a folder, repeat it, "
        "or name all main inputs before it",
        flag, stray.string());
  }
}

Inputs read_some(const std::vector<Path>& paths, const ImportHints& hints) {
  Inputs inputs = read_inputs(paths, hints);
  for (const Message& message : inputs.unreadable) print_problem("analyze", message.english());
  return inputs;
}

/// An earlier run, as its own retests left it. Throws if none of it can be read.
Inputs read_earlier(const Path& path, const AnalyzeOptions& options) {
  Inputs inputs = read_some({path}, options.hints);
  if (inputs.runs.empty()) throw Error("{} holds nothing to compare with", path.string());
  apply_retests(inputs, options.judging);
  return inputs;
}

EarlierRuns read_earlier_runs(const AnalyzeOptions& options) {
  EarlierRuns earlier_runs;
  auto& [baselines, history] = earlier_runs;
  for (const Path& path : options.baseline)
    baselines.push_back({options.baseline.size() > 1 ? path.string() : "", read_earlier(path, options)});
  for (const Path& path : options.history) history.push_back(read_earlier(path, options));
  return earlier_runs;
}

/// Throws Error for bad usage, or when no input can be read.
void deliver_report(const Report& report, const AnalyzeOptions& options, const OutputGuard& guard) {
  if (options.judging.gate && options.format == "text") {
    deliver(render_gate(report, Language(options.language)), options.output);
  } else if (options.format == "results-json") {
    deliver_each(render_results_json(report), options.output, guard);
  } else {
    deliver(render(report, options), options.output);
  }
}

ExitCode run_analyze(const Strings& arguments) {
  AnalyzeOptions options;
  const CommandLine command_line(
      "analyze",
      "Judges stored results: pass or fail, which part is at fault, and which target is out of reach.\n"
      "Exits with 0 for PASS, 1 for FAIL, 2 for bad usage or unreadable input, and 3 for INCOMPLETE.\n",
      options.options(), arguments);
  if (command_line.answer()) {
    deliver(*command_line.answer(), {});
    return ExitCode::pass;
  }
  command_line.apply(options.options());
  OutputGuard guard;
  guard.add(options.judging.profile);
  for (const auto* named : {&options.inputs, &options.baseline, &options.retests, &options.history})
    for (const Path& path : *named) guard.add(path);
  guard.check(options.output);
  if (options.show_profile) {
    if (options.judging.profile.empty()) throw Error("--show-profile needs --profile");
    const Profile profile = load_profile(options.judging.profile);
    guard.add(profile);
    guard.check(options.output);
    deliver(to_yaml(profile), options.output);
    return ExitCode::pass;
  }
  if (options.inputs.empty()) throw Error("name a results file, a log or a folder (see --help)");

  refuse_stray_inputs(arguments, options.inputs);
  if (options.format == "xlsx" && options.output.empty() && ::isatty(STDOUT_FILENO) != 0)
    throw Error("a workbook is not for a terminal; name a file with -o");
  Inputs inputs = read_some(options.inputs, options.hints);
  if (inputs.runs.empty()) return ExitCode::usage;
  if (!options.cluster_name.empty()) inputs.cluster_name = options.cluster_name;
  for (const Path& path : options.retests) add_retest(inputs, read_some({path}, options.hints));
  if (!options.hosts.empty()) expect_hosts(inputs, options.hosts);
  options.judging = with_stored_choices(options.judging, inputs);
  apply_retests(inputs, options.judging);
  EarlierRuns earlier_runs = read_earlier_runs(options);
  auto& [baselines, history] = earlier_runs;
  std::vector<Inputs*> compared{&inputs};
  for (Inputs& earlier : history) compared.push_back(&earlier);
  for (Baseline& baseline : baselines) compared.push_back(&baseline.inputs);
  for (const Inputs* read : compared) guard.add(*read);
  guard.check(options.output);
  if (compared.size() > 1) unify_host_names(compared);
  for (std::string& host : options.judging.without) host = name_in_inputs(inputs, host);
  if (!options.derived_name.empty()) {
    deliver(to_yaml(derive_profile(inputs, options.derived_name, options.derived_tolerance)), options.output);
    return ExitCode::pass;
  }
  const Report report = assess(inputs, options.judging, earlier_runs);
  if (report.profile) guard.add(*report.profile);
  guard.check(options.output);
  deliver_report(report, options, guard);
  if (!options.output.empty()) {
    print_line(fmt::format("Verdict: {}. The report is in {}", report.headline().english(),
                           options.output.string()));
  }
  // Returning would free a large report piece by piece, which takes a twentieth of the run.
  std::exit(static_cast<int>(report.verdict));  // NOLINT(concurrency-mt-unsafe): there is one thread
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
