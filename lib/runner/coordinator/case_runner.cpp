#include "lib/runner/coordinator/case_runner.h"

#include "lib/core/process/process.h"
#include "lib/runner/coordinator/rehearsal.h"

namespace shakedown {

std::vector<Trial> CaseRunner::run(const ScheduledCase& scheduled) {
  scheduled_ = &scheduled;
  seats_.assign(manifest_.cluster.ranks.size(), {});
  groups_.assign(scheduled.groups.size(), {});
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    int position = 0;
    for (const int rank : scheduled.groups[group].ranks) {
      seats_.at(static_cast<std::size_t>(rank)) = {group, position++};
    }
  }

  gathering_ = {.busy = seats_.size()};
  const Order common = common_order();
  last_variant_ = planned().variant;
  const Step step{stored_text("running {}", planned().name()),
                  common.timeout_s,
                  [&](int rank) { return request_for(rank, common); },
                  [this](int rank, const Response& letter) { on_letter(rank, letter); },
                  to_wire(common),
                  [this] { release_gathering(); }};
  const std::vector<int> silent = roll_call_.take(step);
  roll_call_.own_supervisor().use_files([this] { results_.sync_relayed(); });
  if (!silent.empty()) abort_for_lost(silent, step.name, step.timeout_s + reply_grace_s);

  std::vector<Trial> trials;
  trials.reserve(groups_.size());
  for (GroupState& state : groups_) trials.push_back(std::move(state.trial));
  return trials;
}

void CaseRunner::clean_up(const std::vector<Trial>& trials) {
  std::vector<int> witnesses;
  for (const Trial& trial : trials) {
    const auto waited = std::ranges::find(trial.mishaps, EventKind::timed_out, &RankFailure::kind);
    if (waited != trial.mishaps.end() && options_.evidence) witnesses.push_back(waited->rank);
  }
  if (!witnesses.empty()) {
    const auto body = [&](int rank) { return Json(has(witnesses, rank)); };
    for (const Json& reply : roll_call_.ask_all(stored_text("asking NCCL about a hang"),
                                                Request::Type::inquire, body, inquiry_timeout_s)) {
      if (reply.is_string()) print_line("    " + reply.get<std::string>());
    }
  }
  if (std::ranges::all_of(trials, [](const Trial& trial) { return trial.mishaps.empty(); })) return;
  // A step of its own, so that every old worker has gone before any new one opens its GPU.
  roll_call_.ask_all(stored_text("discarding workers"), Request::Type::discard, [&](int rank) {
    const Seat& seat = seats_[static_cast<std::size_t>(rank)];
    return Json(seat.position >= 0 && !trials[seat.group].mishaps.empty());
  });
}

Order CaseRunner::common_order() const {
  Order order{.variant = planned().variant,
              .environment = relevant_variables(process_environment()),
              .in_supervisor = manifest_.plan.runs_in_supervisor(),
              .timeout_s = options_.case_timeout_s(planned()),
              .case_index = scheduled_->case_index,
              .round = scheduled_->round};
  for (const auto& [name, value] : manifest_.plan.variant(planned().variant).environment)
    order.environment[name] = value;
  Job& job = order.job;
  job.test = planned().test;
  job.item = planned().item;
  job.timeout_s = order.timeout_s;
  job.limit = scheduled_->limit;
  job.parameters = planned().parameters;
  job.seed =
      results_.token() ^ (std::uint64_t{order.case_index} << 44U) ^ (std::uint64_t{order.round} << 28U);
  job.has_company = groups_.size() > 1 || (!last_variant_.empty() && last_variant_ != planned().variant);
  job.side_by_side = groups_.size() > 1 && manifest_.plan.tilings[planned().tiling].members > 0;
  if (planned().readings) job.series = planned().series;
  return order;
}

Request CaseRunner::request_for(int rank, const Order& common) const {
  const Seat& seat = seats_[static_cast<std::size_t>(rank)];
  Request request{seat.position < 0 ? Request::Type::idle : Request::Type::run};
  // The keys are those of an Order's members.
  Json& own = request.body;
  own["variant"] = common.variant;
  if (seat.position < 0) return request;
  const ScheduledGroup& group = scheduled_->groups[seat.group];
  own["group"] = group.index;
  // A host's ports are read by one rank, however many groups it is in.
  const auto first_slot = static_cast<std::size_t>(manifest_.plan.tilings[planned().tiling].slots.at(0));
  const bool first = common.job.side_by_side ? rank == manifest_.cluster.host_of(rank).ranks.at(first_slot)
                                             : seat.position % planned().gpus_per_node == 0;
  if (options_.evidence && first && !planned().diagnostic)
    own["read_counters"] = planned().nodes > 1 || Test(planned().test).is(Scope::rdma);
  if (manifest_.cluster.rehearsal)
    own["environment"] = rehearsal_environment(manifest_.cluster, rank, common.environment);

  Json& job = own["job"];
  job["position"] = seat.position;
  job["members"] = group.ranks.size();
  job["last_of_group"] = group.last;
  if (common.in_supervisor) job["ranks"] = group.ranks;
  if (const Gpu* gpu = manifest_.cluster.gpu_of(rank)) {
    job["gpu_uuid"] = gpu->uuid;
    job["cpus"] = gpu->near_cpus;
  }
  if (program_.own_parameters) job["own"] = program_.own_parameters(manifest_, planned(), rank);
  return request;
}

void CaseRunner::release_gathering() {
  if (gathering_.waiting.empty()) return;
  // A group that hangs must not make the others miss their deadline too.
  const double patience_s = std::min(20.0, options_.case_timeout_s(planned()) / 4);
  gathering_.given_up = gathering_.given_up || gathering_.since_first.seconds() > patience_s;
  if (gathering_.busy > 0 && !gathering_.given_up) return;
  gathering_.busy += gathering_.waiting.size();
  for (const int rank : std::exchange(gathering_.waiting, {})) roll_call_.tell(rank, {Request::Type::shared});
}

void CaseRunner::on_letter(int rank, const Response& letter) {
  if (letter.type == Response::Type::relay)
    return roll_call_.own_supervisor().use_files([&] { results_.relay(rank, letter.body.get<Entry>()); });
  if (letter.type == Response::Type::ready) {
    if (gathering_.waiting.empty()) gathering_.since_first.restart();
    gathering_.waiting.push_back(rank);
    --gathering_.busy;
    return;
  }
  Entry entry = letter.rows.empty() ? Entry{} : entry_from(letter.rows, letter.body);
  // One that fails while it waits has been counted already.
  const bool waited = entry.event.kind > EventKind::completed && std::erase(gathering_.waiting, rank) > 0;
  if (letter.type == Response::Type::reply && !waited) --gathering_.busy;
  const Seat& seat = seats_[static_cast<std::size_t>(rank)];
  if (seat.position < 0) return;
  GroupState& state = groups_[seat.group];
  if (letter.type == Response::Type::share) {
    if (!letter.body.is_null()) state.shared[seat.position] = letter.body;
    if (++state.sharers < scheduled_->groups[seat.group].ranks.size()) return;
    tell_group(seat.group, {Request::Type::shared, std::exchange(state.shared, {})});
    state.sharers = 0;
    return;
  }

  const bool healthy = state.trial.mishaps.empty();
  state.trial.ranks.push_back(rank);
  state.trial.add(entry.event, entry.details);
  for (Sample& sample : entry.samples) {
    sample.rank = static_cast<std::uint32_t>(rank);
    state.trial.add(sample, planned());
  }
  if (healthy && !state.trial.mishaps.empty()) tell_group(seat.group, {Request::Type::cancel});
}

void CaseRunner::tell_group(std::size_t group, const Request& message) {
  for (const int rank : scheduled_->groups[group].ranks) roll_call_.tell(rank, message);
}

void CaseRunner::abort_for_lost(std::vector<int> ranks, const std::string& step, double waited_s) {
  const Cluster& cluster = manifest_.cluster;
  std::string message = stored_text("no word from it for {:g} s", waited_s);
  const auto elsewhere = [&](int rank) { return &cluster.host_of(rank) != &cluster.host_of(0); };
  const auto all_others = [&](const std::vector<int>& silent) {
    return std::ranges::count_if(silent, elsewhere) == std::ssize(cluster.ranks) - cluster.ranks_per_host();
  };
  // Some may have replied just before this host was cut off, so they are asked once more.
  const Step again{step, 0,
                   [](int) {
                     return Request{Request::Type::inquire, false};
                   },
                   [](int, const Response&) {}};
  if (cluster.host_count() > 2 &&
      (all_others(ranks) || (roll_call_.lost_a_host() && all_others(roll_call_.take(again))))) {
    // One fault explains it, where otherwise every other host would have to have one.
    ranks = {0};
    message = stored_text("it heard from no other host for {:g} s", waited_s);
  }
  // A lost host takes all its ranks with it. One record each would not fit, so hosts come before their ranks.
  constexpr std::size_t max_records = 32;
  std::set<const Host*> recorded;
  Strings names;
  for (const int rank : ranks) {
    names.push_back(cluster.describe_rank(rank).english());
    const bool first_of_its_host = recorded.insert(&cluster.host_of(rank)).second;
    if (ranks.size() > max_records && (!first_of_its_host || recorded.size() > max_records)) continue;
    const Seat& seat = seats_[static_cast<std::size_t>(rank)];
    const ScheduledGroup& group = scheduled_->groups[seat.group];
    const Event lost{.kind = EventKind::lost,
                     .members = seat.position < 0 ? 0 : static_cast<std::uint32_t>(group.ranks.size()),
                     .trial = {scheduled_->case_index, scheduled_->round, group.index, results_.attempt()},
                     .unix_time = unix_time(),
                     .subject = rank};
    roll_call_.own_supervisor().record({lost, {{"step", step}, {"message", message}}, {}});
  }
  throw JobAborted(ExitCode::fail, fmt::format("{} stopped answering while {}: {}",
                                               join_some(names).english(), step, message));
}

}  // namespace shakedown
