#include "analysis/import/hangs/hangs.h"
#include "lib/core/units.h"

namespace shakedown {
namespace {

/// Empty where ranks may differ, as in an all-to-all.
std::string operation_of(const Json& entry) {
  const std::string name = entry.value("profiling_name", "");
  const std::string operation = name.substr(name.find(':') + 1);
  if (!contains_any(operation, {"all_reduce", "allreduce", "broadcast"}))
    return operation.substr(0, operation.find(' '));
  return fmt::format("{} of {}", operation, to_text(entry.value("input_sizes", Json())));
}

void add_entry(const Json& entry, std::map<std::string, JobProgress::Step>& steps) {
  const std::string state = entry.at("state");
  // Gloo leaves the state of what it has finished as it was.
  const bool finished = state == "completed" || (entry.value("profiling_name", "").starts_with("gloo") &&
                                                 entry.value("retired", Json()) == 1);
  // Sends and receives are not numbered alike on all ranks, so they show only that a rank waits.
  if (const Json direct = entry.value("is_p2p", Json()); direct == 1 || direct == true) {
    if (!finished) steps["send and receive"].waits_at = 1;
    return;
  }
  const Json& group = entry.at("process_group");
  JobProgress::Step& step = steps[group.is_array() ? group.at(0) : group];
  const std::uint64_t number = entry.at(entry.contains("collective_seq_id") ? "collective_seq_id" : "seq_id");
  step.begun = std::max(step.begun, number);
  // A group's collectives finish in their order, so one that finished speaks for those before it.
  if (finished && number >= step.waits_at) step = {step.begun};
  if (!finished && step.waits_at == 0) step = {step.begun, number, operation_of(entry)};
}

}  // namespace

bool looks_like_a_dump(std::string_view bytes) {
  return contains(bytes, "pg_config") && contains(bytes, "entries");
}

Run import_dump(std::string_view bytes, const std::string& source) try {
  if (bytes.size() > max_dump_bytes) throw Error("larger than the limit of {}", format_size(max_dump_bytes));
  std::string name = Path(source).filename();
  name.erase(name.find_last_of("0123456789") + 1);
  const auto rank = to_unsigned(name.substr(name.find_last_not_of("0123456789") + 1));
  if (!rank || *rank >= max_job_ranks)
    throw Error("it is a dump of the flight recorder, so its name must end in its rank, as in trace_7");
  const Json dump = looks_like_a_pickle(bytes) ? read_pickle(bytes, {"frames"}) : parse_json(bytes);
  JobProgress progress{.source = JobProgress::Source::dump};
  for (const Json& group : dump.at("pg_config")) {
    const std::string ranks =
        group.at("ranks").is_string() ? group.at("ranks").get<std::string>() : to_text(group.at("ranks"));
    for (const std::string& member : split(ranks, "[], "))
      progress.ranks = std::max(progress.ranks, parse_integer(member, 0, max_job_ranks) + 1);
  }
  auto& steps = progress.steps[static_cast<int>(*rank)];
  for (const Json& entry : dump.at("entries")) add_entry(entry, steps);
  return {.source = source,
          .file = source,
          .tool = Tool::job,
          .own_name = "flight recorder",
          .progress = progress};
} catch (const Json::exception&) {
  throw Error("it is a dump of the flight recorder in a form that is not known");
}

}  // namespace shakedown
