#include "analysis/import/hangs/hangs.h"
#include "analysis/import/host_names.h"
#include "analysis/import/json_documents.h"
#include "analysis/import/known_errors.h"
#include "analysis/import/log_lines.h"
#include "analysis/import/nccl_tests/printed_run.h"
#include "analysis/import/readers.h"
#include "analysis/import/readings/readings.h"
#include "analysis/import/run_folder/notes.h"
#include "analysis/import/topologies.h"
#include "analysis/import/unread.h"
#include "analysis/model/host_index.h"
#include "lib/core/error.h"

namespace shakedown {
namespace {

/// Nothing if it is some other program's.
std::optional<Run> import_document(const JsonDocument& document, const std::string& source,
                                   const ImportHints& hints, bool whole_file) {
  const std::string_view text = document.text;
  if (looks_like_dcgm(text)) return import_dcgm(text, source);
  if (looks_like_a_dump(text)) return import_dump(text, source);
  if (looks_like_ras_json(text)) return import_ras_json(text, source);
  if (!looks_like_perftest_json(text) && !looks_like_results_json(text) &&
      !looks_like_nccl_tests_json(text) && (document.closed || !whole_file)) {
    return std::nullopt;
  }
  if (text.size() > max_table_bytes)
    throw Error("JSON larger than the limit of {}", format_size(max_table_bytes));
  if (!document.closed) throw Error("invalid JSON: the file is cut off, as when its writer is killed");
  if (looks_like_perftest_json(text)) return import_perftest_json(text, source);
  return looks_like_results_json(text) ? import_results_json(text, source)
                                       : import_nccl_tests_json(text, source, hints);
}

/// Returns the text with the documents that it read blanked out, or nothing if it read none.
std::optional<std::string> take_documents(std::string_view text, const std::string& source,
                                          const ImportHints& hints, Inputs& found) {
  std::optional<std::string> rest;
  for (const JsonDocument& document : json_documents(text)) {
    const auto at = static_cast<std::size_t>(document.text.data() - text.data());
    try {
      std::optional<Run> run =
          import_document(document, source, hints, text.find_first_not_of(" \t\n[") == at);
      if (!run) continue;
      found.runs.push_back(std::move(*run));
    } catch (const std::exception& error) {
      found.unreadable.push_back(tr("{}: {}", source, message_of(error)));
    }
    if (!document.closed) continue;
    if (!rest) rest = text;
    const auto start = rest->begin() + static_cast<std::ptrdiff_t>(at);
    std::replace_if(
        start, start + std::ssize(document.text), [](char c) { return c != '\n'; }, ' ');
  }
  return rest;
}

std::optional<Run> import_nccl_log(std::string_view text, const std::string& source) {
  NcclLogReader reader;
  for_each_log_line(text, [&](const LogLine& line) { reader.read_line(line.text); });
  if (!reader.transport().known()) return std::nullopt;
  Run run{.source = source, .tool = Tool::nccl_log, .transport = reader.transport()};
  run.environment = run.transport.settings;
  for (const std::string& host : reader.hosts())
    if (!is_placeholder(host)) run.hosts.push_back(host);
  return run;
}

/// A message that tore a row has the row's last column glued to its host's name.
void mend_host(ErrorSighting& seen, const Run& run) {
  if (run.measurements.empty() || seen.host.empty()) return;
  const Strings& hosts = run.measurements[0].groups[0].hosts;
  if (has(hosts, seen.host)) return;
  for (const std::string& host : hosts) {
    if (host.starts_with(seen.host + "#")) return seen.host.clear();
    if (seen.host.ends_with(host) &&
        seen.host.find_first_not_of("-0123456789.") == seen.host.size() - host.size()) {
      seen.host = host;
    }
  }
}

/// Gives a run's errors to its groups, if they are broken, and returns whether they are.
bool give_errors_to_groups(Run& run) {
  for (ErrorSighting& seen : run.errors) mend_host(seen, run);
  // Containers carry libfabric's plugin onto InfiniBand, where it fails and is not missed.
  const Transport& used = run.measurements.empty() ? run.transport : *run.measurements[0].groups[0].transport;
  if (used.known() && !used.uses_sockets()) {
    std::erase_if(run.errors, [](const ErrorSighting& seen) { return seen.error->id == "ofi_unused"; });
  }
  bool broken = false;
  for (Measurement& measurement : run.measurements) {
    for (Group& group : measurement.groups) {
      if (group.health != Health::failed && group.trouble != FailureKind::cut_off) continue;
      broken = true;
      group.errors = run.errors;
      name_culprits_of_errors(group);
    }
  }
  if (broken) run.errors.clear();
  return broken;
}

/// "n2: ...", "pdsh@head: n2: ..." or "srun: error: n2: ...".
std::string host_labelling(std::string_view line) {
  for (const std::string& word : split(line.substr(0, 100), " ")) {
    if (!word.ends_with(':')) break;
    if (std::string host = host_in_tag(word); !host.empty()) return host;
  }
  return "";
}

/// A failure that no broken run accounts for is another launch's, as if it stood in a file of its own.
void add_dead_jobs(std::vector<ErrorSighting> errors, const Strings& deaths, const std::string& source,
                   std::vector<Run>& runs) {
  drop_echoes(errors);
  std::map<std::string, Run> by_host;
  const auto job_on = [&](const std::string& host, const std::string& words) -> Run& {
    Run job{.source = source, .tool = Tool::log, .gaps = {tr("a job died without a result: {}", words)}};
    if (!host.empty()) job.hosts = {host};
    return by_host.try_emplace(host, std::move(job)).first->second;
  };
  for (const ErrorSighting& seen : errors) {
    job_on(seen.error->blames == KnownError::Blames::host ? seen.host : "", seen.quote)
        .errors.push_back(seen);
  }
  for (const std::string& line : deaths) {
    if (const std::string host = host_labelling(line); !host.empty() || errors.empty()) job_on(host, line);
  }
  for (auto& [host, run] : by_host) runs.push_back(std::move(run));
}

/// Each error goes to the run that it follows.
void attach_errors(std::string_view text, const std::string& source, std::vector<Run>& runs) {
  constexpr std::size_t max_deaths = 2048;
  const bool blank = runs.empty();
  if (blank) runs.push_back({.source = source, .tool = Tool::log});
  std::ranges::stable_sort(runs, {}, &Run::line);
  std::vector<Strings> deaths(runs.size());
  std::size_t current = 0;
  for_each_log_line(text, [&](const LogLine& line) {
    while (current + 1 < runs.size() && runs[current + 1].line <= line.number) ++current;
    if (line.raw.starts_with("#  Rank ")) return;
    if (auto seen = recognise_error(line.raw)) add_sighting(runs[current].errors, std::move(*seen));
    // Before the first run, a traceback is some other program's.
    const bool died = tells_of_death(line.raw) ||
                      (line.raw.starts_with("Traceback (") && line.number > runs[0].line && !blank);
    if (died && deaths[current].size() < max_deaths)
      deaths[current].emplace_back(trim(line.raw).substr(0, 200));
  });
  std::vector<ErrorSighting> fatal;
  Strings unexplained;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (give_errors_to_groups(runs[index])) continue;
    std::erase_if(runs[index].errors, [&](const ErrorSighting& seen) {
      if (!seen.error->survivable) add_sighting(fatal, seen);
      return !seen.error->survivable;
    });
    unexplained.insert(unexplained.end(), deaths[index].begin(), deaths[index].end());
  }
  if (blank && runs[0].errors.empty()) runs.clear();
  add_dead_jobs(std::move(fatal), unexplained, source, runs);
}

/// With every line break, so that the other lines keep their numbers.
std::string without_lines(std::string_view text, const std::vector<bool>& claimed) {
  std::string rest;
  for (std::size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = take_line(text);
    if (number >= claimed.size() || !claimed[number]) rest += line;
    rest += '\n';
  }
  return rest;
}

/// Readings that name no host are of the one that the rest of their file is about, if that is only one.
void place_readings(std::string_view text, std::vector<Run>& runs) {
  if (std::ranges::count(runs, Tool::readings, &Run::tool) == 0) return;
  std::set<std::string> hosts;
  for (const Run& run : runs) std::ranges::copy(hosts_named_by(run), std::inserter(hosts, hosts.end()));
  if (const std::optional<Run> log =
          hosts.empty() && contains(text, " NCCL ") ? import_nccl_log(text, "") : std::nullopt)
    hosts.insert(log->hosts.begin(), log->hosts.end());
  for (Run& run : runs)
    if (run.tool == Tool::readings && run.hosts.empty() && hosts.size() == 1) run.hosts = {*hosts.begin()};
}

/// The ranks that waited for another die too, and the launcher says so of each.
void drop_deaths_of_a_hung_job(std::vector<Run>& runs) {
  const auto has_hung = [](const Run& run) { return run.progress->source == JobProgress::Source::watchdog; };
  if (std::ranges::none_of(runs, has_hung)) return;
  std::erase_if(runs, [](const Run& run) {
    return run.tool == Tool::log && std::ranges::all_of(run.errors, [](const ErrorSighting& seen) {
             return seen.error->blames == KnownError::Blames::peer ||
                    seen.error->blames == KnownError::Blames::job;
           });
  });
}

/// Gives the text to every reader. Returns what is left to search for errors, if that is not all of it.
std::optional<std::string> read_logs(const LogText& log, Inputs& found,
                                     std::vector<const Reader*>& with_runs) {
  for (const Reader& reader : text_readers()) {
    const std::size_t before = found.runs.size();
    reader.read(log, found);
    if (found.runs.size() > before) with_runs.push_back(&reader);
  }
  if (is_documentation(log.text, log.source)) return std::nullopt;
  std::vector<bool> claimed;
  const std::size_t before = found.runs.size();
  import_readings(log.text, log.source, found.runs, claimed);
  import_job_logs(log.text, log.source, found.runs, claimed);
  if (found.runs.size() == before) claimed.clear();
  // A benchmark that ran as a service has its errors in the journal's lines.
  for_each_log_line(with_runs.empty() || claimed.empty() ? "" : log.text, [&](const LogLine& line) {
    if (line.number < claimed.size() && !syslog_host(line.raw).empty() && !contains(line.raw, " kernel: "))
      claimed[line.number] = false;
  });
  // The rows of DCGM's table look like those of a table of results.
  const bool has_dcgm = std::ranges::count(found.runs, Tool::dcgmi, &Run::tool) > 0;
  for_each_log_line(has_dcgm ? log.text : "", [&](const LogLine& line) {
    if (!trim(line.body).starts_with('|') || !contains(line.body, " - GPU")) return;
    claimed.resize(std::max(claimed.size(), line.number + 1));
    claimed[line.number] = true;
  });
  return claimed.empty() ? std::nullopt : std::optional(without_lines(log.text, claimed));
}

/// The first line that no reader claims and that matters; empty if there is none.
Message news_beside(const std::vector<Run>& runs, std::string_view text,
                    const std::vector<const Reader*>& with_runs) {
  const bool has_a_table = std::ranges::count(runs, Tool::table, &Run::tool) > 0;
  return first_unclaimed_news(text, [&](const LogLine& line) {
    return (has_a_table && contains_any(line.raw, {",", "|", ";", "\t"})) ||
           std::ranges::any_of(with_runs, [&](const Reader* reader) { return reader->claims(line); });
  });
}

/// Adds a file's topology to what the rest of it holds.
Inputs import_beside(Run topology, const std::string& rest, const ImportHints& hints,
                     const std::string& source) {
  Inputs others = import_text(rest, source, hints);
  if (others.runs.empty() && others.unreadable.empty() && !trim(rest).empty()) {
    if (const Unread unread = describe_text(rest, ""); unread.matters)
      others.unreadable = {tr("{}: {}", source, unread.why)};
  }
  others.runs.push_back(std::move(topology));
  return others;
}

}  // namespace

Inputs import_text(const std::string& text, const std::string& source, const ImportHints& hints) {
  Inputs found;
  if (std::vector<Run> notes = read_accept_notes(text, source); !notes.empty())
    return {.runs = std::move(notes)};
  if (is_own_report(text)) return found;
  if (const std::optional<std::string> rest = take_topologies(text, source, found.runs))
    return import_beside(std::move(found.runs[0]), *rest, hints, source);
  const std::optional<std::string> blanked = take_documents(text, source, hints, found);
  const std::string_view whole = blanked ? *blanked : text;
  std::vector<const Reader*> with_runs;
  const std::optional<std::string> unclaimed = read_logs({whole, source, hints}, found, with_runs);
  const std::string_view rest = unclaimed ? *unclaimed : whole;
  std::vector<Run> beside;
  for (Run& run : std::exchange(found.runs, {}))
    (run.tool >= Tool::readings ? beside : found.runs).push_back(std::move(run));
  const bool has_logs = !found.runs.empty() || !beside.empty();
  const bool is_a_job = std::ranges::count(beside, Tool::job, &Run::tool) > 0;
  if (!is_a_job) import_tables(rest, source, found);
  if (found.runs.empty() && beside.empty() && is_documentation(text, source)) return found;
  if (found.runs.empty()) {
    if (std::optional<Run> log = import_nccl_log(rest, source)) found.runs.push_back(std::move(*log));
  }
  attach_errors(rest, source, found.runs);
  std::ranges::move(beside, std::back_inserter(found.runs));
  drop_deaths_of_a_hung_job(found.runs);
  place_readings(whole, found.runs);
  if (has_logs && !is_a_job) {
    const Message left = news_beside(found.runs, rest, with_runs);
    if (!left.empty()) found.unreadable.push_back(tr("{}: {}", source, left));
  }
  // With no error that is known, all there is to say of such a file is that it holds no result.
  if (found.runs.size() == 1 && found.runs[0].tool == Tool::log && found.runs[0].errors.empty() &&
      found.runs[0].hosts.empty()) {
    found.unreadable.push_back(tr("{}: {}", source, found.runs[0].gaps[0]));
    found.runs.clear();
  }
  const std::size_t fingerprint = std::hash<std::string>()(text);
  for (Run& run : found.runs) {
    run.file = source;
    run.set_fingerprint(fingerprint);
  }
  return found;
}

}  // namespace shakedown
