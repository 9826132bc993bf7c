#include "analysis/cli/request.h"

#include "lib/core/built_in.h"
#include "lib/core/error.h"
#include "lib/core/flags/options.h"
#include "lib/core/host_list.h"
#include "lib/model/collective.h"
#include "lib/model/profile/profile_file.h"

namespace shakedown {
namespace {

using Text = const std::string&;

Strings some_hosts(Text text) {
  Strings hosts = expand_hosts(text);
  if (hosts.empty()) throw Error("the list of hosts is empty");
  return hosts;
}

Options judging_options(AnalyzeRequest& request) {
  JudgeOptions& judging = request.judging;
  return {
      {"inputs", "INPUT ...",
       "Results files, run folders, bundles, other tools' logs, tables and topologies, or folders and "
       "archives of them",
       [&](Text text) { request.inputs.emplace_back(text); }},
      {"--profile", "NAME|FILE",
       "The limits to apply: a YAML file, or one of " + join(built_in_profile_names()) +
           " (the one that the run stored, or else the GPU model's)",
       [&](Text text) { judging.profile = text; }},
      {"--hosts", "HOSTS ...", "The hosts that must have results, as in gpu[001-128]",
       [&](Text text) { std::ranges::copy(some_hosts(text), std::back_inserter(request.hosts)); }},
      {"--without", "HOSTS ...", "Judge the rest, leaving out these hosts, as in gpu[03,17]",
       [&](Text text) {
         for (const std::string& host : some_hosts(text)) add_once(judging.without, host);
       }},
      {"--racks", "FILE",
       "A table with the columns host and rack. Slow neighbours then become one fault of their rack",
       [&](Text text) {
         if (text.empty()) throw Error("the name is empty");
         request.hints.set_aside = request.racks = text;
       }},
      {"--complete", "", "Require every area of the profile, also those that the inputs lack",
       [&](Text) { judging.complete = true; }},
      {"--gate", "", "Judge a run of node_check --gate: require only its items, and print one line",
       [&](Text) { judging.gate = true; }},
  };
}

Options comparing_options(AnalyzeRequest& request) {
  return {
      {"--retest", "INPUT ...",
       "A later run, which can close the faults of the earlier ones. Give them in order",
       [&](Text text) { request.retests.emplace_back(text); }},
      {"--baseline", "INPUT ...", "An earlier run, to say what has changed since",
       [&](Text text) { request.baseline.emplace_back(text); }},
      {"--history", "INPUT ...",
       "A folder of earlier runs, to find the hosts that are getting slower. Or give each run, oldest first",
       [&](Text text) { request.history.emplace_back(text); }},
  };
}

Options answer_options(AnalyzeRequest& request) {
  return {
      {"--show", "HOST", "All about one host. The exit code is then that host's",
       [&](Text text) { request.shown_host = trim(text); }},
      {"--best", "N",
       "A Slurm host list of the N accepted hosts that suit one job best. It exits with 0 if there are so "
       "many",
       [&](Text text) { request.best = static_cast<std::size_t>(parse_integer(text, 1)); }},
      {"--letter", "network|hardware", "The letter to that vendor",
       [&](Text text) {
         request.letter = one_of("vendor", lower(text), {"network", "hardware"}) == "network"
                              ? Party::network_vendor
                              : Party::hardware_vendor;
       }},
      {"--certificate", "", "One page to sign, with the checksums of the profile and the results",
       [&](Text) { request.certificate = true; }},
      {"--show-profile", "", "The profile named by --profile, with all that it extends",
       [&](Text) { request.show_profile = true; }},
      {"--derive-profile", "NAME", "A profile that asks for what the inputs reached, if they are a good run",
       [&](Text text) { request.derived_name = text; }},
      {"--tolerance", "PERCENT", "How far a result may fall short of such a derived limit (5)",
       [&](Text text) {
         request.derived_tolerance = to_number(text.substr(0, text.find('%'))).value_or(-1) / 100;
         if (!(request.derived_tolerance >= 0 && request.derived_tolerance < 1))
           throw Error("'{}' is not a percentage below 100", text);
       }},
      {"--list", "findings|inputs", "The kinds of finding, or the inputs that can be read",
       [&](Text text) {
         request.answer = one_of("list", lower(text), {"findings", "inputs"}) == "findings"
                              ? list_of_findings()
                              : list_of_inputs();
       }},
  };
}

Options output_options(AnalyzeRequest& request) {
  const Strings formats{"text",         "summary", "markdown",   "html", "json",     "csv",
                        "results-json", "junit",   "prometheus", "xlsx", "inventory"};
  return {
      {"-o,--output", "FILE",
       "Write to this file. The endings .html, .md, .json, .csv and .xlsx choose the format",
       [&](Text text) { request.output = text; }},
      {"--format", "FORMAT", join(formats) + " (by the ending of -o, or else text)",
       [&request, formats](Text text) { request.format = one_of("format", lower(text), formats); }},
      {"--lang", "en|zh", "English or Chinese, for text, Markdown, HTML and the workbook (en)",
       [&](Text text) {
         request.language = one_of("language", lower(text), {"en", "zh"});
       }},
      {"--full", "", "In text, list every result and cause, each on one line however long",
       [&](Text) { request.full = true; }},
      {"--cluster", "NAME", "What the report calls the cluster (what accept was told)",
       [&](Text text) { request.cluster_name = text; }},
  };
}

Options hint_options(AnalyzeRequest& request) {
  return {
      {"--rails", "NxGBIT", "Each host's network ports and their rate in Gb/s, such as 4x400",
       [&](Text text) { request.judging.rails = Rails::parse(text); }},
      {"--nvlink-domain", "NODES", "How many of a run's hosts NVLink joins; 1 for none",
       [&](Text text) { request.judging.domain_nodes = parse_integer(text, 1, 100'000); }},
      {"--collective", "NAME", "The collective of nccl-tests logs that do not show theirs",
       [&](Text text) {
         request.hints.collective = one_of("collective", canonical_test_name(text), names_of(tabled_tests()));
       }},
      {"--shape", "NxG", "Hosts x GPUs, for nccl-tests logs whose list of devices is missing or misleading",
       [&](Text text) { request.hints.shape = parse_shape(text); }},
  };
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

std::string format_for(const Path& output) {
  const std::string ending = lower(output.extension().string());
  if (ending == ".md") return "markdown";
  return has(Strings{".html", ".json", ".csv", ".xlsx"}, ending) ? ending.substr(1) : "text";
}

void refuse_conflicts(const AnalyzeRequest& request) {
  Strings asked;
  for (const auto& [flag, given] : {std::pair{"--show", request.shown_host.has_value()},
                                    {"--letter", request.letter.has_value()},
                                    {"--certificate", request.certificate},
                                    {"--best", request.best > 0},
                                    {"--derive-profile", !request.derived_name.empty()},
                                    {"--show-profile", request.show_profile}})
    if (given) asked.emplace_back(flag);
  if (asked.size() > 1) throw Error("{} and {} cannot be combined", asked[0], asked[1]);
  if ((request.shown_host || request.letter || request.certificate) &&
      !has(Strings{"text", "markdown", "html"}, request.format))
    throw Error("{} gives text, markdown or html, and not {}", asked[0], request.format);
  if (request.show_profile && request.judging.profile.empty()) throw Error("--show-profile needs --profile");
  if (request.inputs.empty() && !request.show_profile)
    throw Error("name a results file, a log or a folder (see --help)");
}

}  // namespace

AnalyzeRequest read_analyze_request(const Strings& arguments) {
  AnalyzeRequest request;
  const Options options = grouped("What to judge", judging_options(request)) +
                          grouped("Output", output_options(request)) +
                          grouped("Instead of the report", answer_options(request)) +
                          grouped("Other runs", comparing_options(request)) +
                          grouped("What logs and tables do not say", hint_options(request));
  const CommandLine command_line(
      "analyze",
      {"Judges stored results: pass or fail, which part is at fault, and which target is out of reach.\n"
       "Exits with 0 for PASS, 1 for FAIL, 2 for bad usage or unreadable input, and 3 for INCOMPLETE.",
       {"analyze results.h5", "analyze logs/ --profile contract.yaml --rails 8x400 -o report.html",
        "analyze results.h5 --show gpu077"}},
      options, arguments);
  request.answer = command_line.answer();
  if (!request.answer) command_line.apply(options);
  if (request.answer) return request;
  if (request.format.empty()) request.format = format_for(request.output);
  // A checksum must stay on one line.
  request.full = request.full || request.certificate;
  refuse_conflicts(request);
  refuse_stray_inputs(arguments, request.inputs);
  return request;
}

}  // namespace shakedown
