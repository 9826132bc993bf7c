#include "lib/runner/coordinator/open_results.h"

#include <fcntl.h>

#include <random>

#include "lib/core/secrets.h"
#include "lib/results/create.h"
#include "lib/results/pack.h"

namespace shakedown {
namespace {

/// A later release may have settings that the file's did not know.
bool agrees(const Json& stored, const Json& now) {
  if (!stored.is_object() || !now.is_object()) return stored == now;
  return std::ranges::all_of(stored.get_ref<const Json::object_t&>(), [&](const auto& entry) {
    return !now.contains(entry.first) || agrees(entry.second, now.at(entry.first));
  });
}

void require_same_plan(const Plan& before, Plan now) {
  // Or it may end its plan with more cases for finding a fault.
  while (now.cases.size() > before.cases.size() && now.cases.back().diagnostic && now.uses(Backend::verbs))
    now.cases.pop_back();
  // A file that was begun before node_check had an item goes on without it.
  for (const std::string& item : node_items()) {
    if (has(gpu_suite_items(), item) || std::ranges::count(before.cases, item, &Case::item) > 0) continue;
    std::erase_if(now.cases, [&](const Case& planned) { return planned.item == item; });
    std::erase_if(now.variants, [&](const Variant& variant) { return variant.name == item; });
  }
  // These two only reserve time and room.
  const auto comparable = [](Case planned) {
    planned.estimate_s = 0;
    planned.text_bytes = 0;
    return Json(planned);
  };
  if (before.backend != now.backend) throw Error("it used the {} backend", before.backend);
  if (before.cases.size() != now.cases.size()) {
    throw Error("its plan has {}, and these flags give {}", counted(before.cases.size(), "case"),
                now.cases.size());
  }
  for (std::size_t index = 0; index < now.cases.size(); ++index) {
    if (agrees(comparable(before.cases[index]), comparable(now.cases[index]))) continue;
    throw Error("its plan differs from the one these flags give, first at {}", before.cases[index].name());
  }
  if (Json(before.variants) != Json(now.variants) || Json(before.tilings) != Json(now.tilings)) {
    throw Error("its plan has other variants, groups or GPUs");
  }
}

void require_same_variables(const Environment& before, const Environment& now) {
  Environment all = before;
  all.insert(now.begin(), now.end());
  const auto value = [](const Environment& environment, const std::string& name) {
    return environment.contains(name) ? "'" + environment.at(name) + "'" : "unset";
  };
  for (const auto& [name, ignored] : all) {
    if (name.starts_with("NCCL_DEBUG") || value(before, name) == value(now, name)) continue;
    throw Error("{} was {} and is now {}", name, value(before, name), value(now, name));
  }
}

/// A resumed file is written in place, so a link to it must lead to the same lock.
Path name_to_lock(const RunOptions& options) {
  return options.resume ? std::filesystem::weakly_canonical(options.output) : options.output;
}

}  // namespace

RecordedRun read_for_resume(const Path& path, const Manifest& now) {
  std::error_code ignored;
  if (!std::filesystem::exists(path, ignored)) {
    throw Error("cannot resume {}: there is no such file", path.string());
  }
  RecordedRun recorded = read_recorded_run(path);
  const Manifest& before = recorded.manifest;
  try {
    if (before.program != now.program) throw Error("it was written by {}", before.program);

    require_same_hardware(before.cluster, now.cluster);
    require_same_plan(before.plan, now.plan);
    require_same_variables(recordable_variables(before.environment), now.environment);
    if (!now.profile.empty() && now.profile != before.profile) throw Error("it holds another profile");
  } catch (const Error& error) {
    throw Error("cannot resume {}: {}. Its command was: {}", path.string(), error.what(), before.command);
  }
  return recorded;
}

OpenResults::OpenResults(const RunOptions& options, const Manifest& manifest)
    : path_(std::filesystem::absolute(options.output)),
      lock_(name_to_lock(options)),
      token_(std::uint64_t{std::random_device{}()} << 32U | std::random_device{}() | 1U) {
  if (options.resume) {
    earlier_ = read_for_resume(options.output, manifest);
    if (!earlier_.layout) earlier_.layout = unpack_results_file(path_, earlier_);
  } else {
    const CreatedFile created = create_results_file(options.output, manifest, space_for(manifest));
    if (created.moved_aside) {
      print_line(fmt::format("The earlier results are now in {}", created.moved_aside->string()));
    }
    earlier_.manifest = manifest;
    earlier_.layout = created.layout;
    earlier_.used.resize(manifest.cluster.ranks.size());
  }
  if (options.evidence) std::filesystem::create_directories(evidence_folder(path_));
  file_.emplace(path_, O_RDWR);
  write_launch_token(*file_, *earlier_.layout, token_);
}

void OpenResults::attach(RollCall& roll_call, bool evidence) {
  const Cluster& cluster = earlier_.manifest.cluster;
  const Path folder = evidence_folder(path_) / fmt::format("attempt{}", attempt());
  const std::vector<Json> replies =
      roll_call.ask_all(stored_text("opening the results file"), Request::Type::attach, [&](int rank) {
        const Path logs = evidence ? folder / cluster.host_of(rank).machine : Path();
        return Json(Attachment{path_, *earlier_.layout, earlier_.used.at(static_cast<std::size_t>(rank)),
                               token_, attempt(), logs});
      });
  Strings hosts;
  for (std::size_t rank = 0; rank < replies.size(); ++rank) {
    if (replies[rank].get<bool>()) continue;
    relayed_.try_emplace(static_cast<int>(rank), *file_, *earlier_.layout, rank, earlier_.used[rank]);
    add_once(hosts, cluster.host_of(static_cast<int>(rank)).machine);
  }
  if (hosts.empty()) return;
  print_line(
      fmt::format("The results file is not visible on {}: rank 0 relays the rows, and the logs stay there",
                  join_some(hosts).english()));
}

void OpenResults::pack(std::vector<Extent> used) try {
  for (const auto& [rank, writer] : relayed_) used.at(static_cast<std::size_t>(rank)) = writer.used();
  pack_results_file(path_, earlier_.manifest, used);
} catch (const std::exception& error) {
  print_line(fmt::format("The results file is whole, but keeps its unused room: {}", error.what()));
}

void OpenResults::sync_relayed() {
  if (!relayed_.empty()) file_->sync();
}

}  // namespace shakedown
