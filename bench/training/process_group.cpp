#include "bench/training/process_group.h"

#include "bench/training/rate_reader.h"
#include "lib/cluster/probe/snapshot.h"
#include "lib/core/process/process.h"
#include "lib/runner/supervisor/job_run.h"

namespace shakedown {

namespace {

class WorkloadGroup final : public ProcessGroup {
 public:
  WorkloadGroup(Job job, const Strings& cpus, const Environment& environment)
      : duration_s_(job.parameters.get<TrainCase>().duration_s), outcomes_(cpus.size()) {
    job.purpose = Job::Purpose::helper;
    job.position = 0;
    for (const std::string& own_cpus : cpus) {
      job.cpus = own_cpus;
      std::unique_ptr<Worker> worker = start_worker_process(environment, {});
      // Shorter than a case's deadline, so that one stuck process is named and the others' rates are kept.
      JobRun run(*worker, job, 80 + 2 * duration_s_, {});
      members_.push_back({std::move(worker), std::move(run)});
      ++job.position;
    }
  }

  std::optional<std::vector<ProcessOutcome>> poll() override {
    for (std::size_t index = 0; index < members_.size(); ++index) follow(members_[index], outcomes_[index]);
    const auto all = [&](bool Member::*state) {
      return std::ranges::all_of(members_,
                                 [&](const Member& member) { return member.*state || member.ended; });
    };
    if (!started_ && all(&Member::warm)) {
      started_.emplace();
      for (Member& member : members_) {
        member.worker->channel().post(Packet::Type::shared, std::map<int, Json>{{0, unix_time()}});
      }
    }
    if (!all(&Member::ended)) return std::nullopt;
    // An MPS server takes a client that is killed for a fault.
    for (Member& member : members_) member.worker->channel().finish_sending();
    const Stopwatch waited;
    for (Member& member : members_) {
      while (!member.worker->fate() && waited.seconds() < 5) sleep_seconds(0.005);
    }
    return outcomes_;
  }

  [[nodiscard]] bool in_full_swing() const override {
    return started_ && started_->seconds() > std::min(1.0, duration_s_) &&
           started_->seconds() < duration_s_ + 0.4;
  }

 private:
  struct Member {
    std::unique_ptr<Worker> worker;
    JobRun run;
    bool warm = false;
    bool ended = false;
  };

  static void follow(Member& member, ProcessOutcome& outcome) {
    if (member.ended) return;
    const std::optional<Entry> entry = member.run.poll({[&](const Json&) { member.warm = true; }, {}});
    if (!entry) return;
    member.ended = true;
    if (entry->event.kind == EventKind::completed) {
      outcome.it_per_s = entry->details.at("it_per_s");
    } else {
      outcome.problem = describe_failure(*entry);
    }
  }

  double duration_s_;
  std::vector<Member> members_;
  std::vector<ProcessOutcome> outcomes_;
  std::optional<Stopwatch> started_;
};

class CommandGroup final : public ProcessGroup {
 public:
  CommandGroup(TrainCase settings, const Strings& cpus, Environment environment)
      : settings_(std::move(settings)) {
    const std::string own_cpus = allowed_cpus();
    environment.try_emplace("PYTHONUNBUFFERED", "1");
    environment["SHAKEDOWN_CONCURRENCY"] = std::to_string(cpus.size());
    if (settings_.memory_fraction > 0) {
      environment["SHAKEDOWN_MEM_FRACTION"] = environment["XLA_PYTHON_CLIENT_MEM_FRACTION"] =
          fmt::format("{:g}", settings_.memory_fraction);
    }
    environment.try_emplace("OMP_NUM_THREADS", std::to_string(split(cpus[0], ",").size()));
    for (const std::string& share : cpus) {
      environment["SHAKEDOWN_PROCESS"] = std::to_string(members_.size());
      pin_to_cpus(share);  // The command inherits it.
      members_.push_back(
          {std::make_unique<Command>(settings_.command, environment), RateReader(settings_.rate_pattern)});
    }
    pin_to_cpus(own_cpus);
  }

  std::optional<std::vector<ProcessOutcome>> poll() override {
    const double now_s = clock_.seconds();
    bool all_reported = true;
    bool all_ended = true;
    for (Member& member : members_) {
      if (!member.fate) {
        member.fate = member.command->process().fate();
        member.reader.read(member.command->read() + (member.fate ? "\n" : ""), now_s);
        if (member.fate) first_end_s_ = std::min(first_end_s_, now_s);
      }
      all_reported = all_reported && (member.fate || !member.reader.rates().empty());
      all_ended = all_ended && member.fate;
    }
    if (all_reported) all_began_s_ = std::min(all_began_s_, now_s);
    // Time enough to import a framework and compile a model.
    const double startup_limit_s = 10 * settings_.duration_s + 60;
    if (!all_ended && now_s < (all_reported ? all_began_s_ + settings_.duration_s : startup_limit_s)) {
      return std::nullopt;
    }
    std::vector<ProcessOutcome> outcomes;
    for (const Member& member : members_) outcomes.push_back(outcome_of(member, now_s));
    return outcomes;
  }

  [[nodiscard]] bool in_full_swing() const override {
    return clock_.seconds() > all_began_s_ && first_end_s_ == never;
  }

 private:
  static constexpr double never = std::numeric_limits<double>::infinity();

  struct Member {
    std::unique_ptr<Command> command;
    RateReader reader;
    std::optional<std::string> fate;
  };

  [[nodiscard]] ProcessOutcome outcome_of(const Member& member, double now_s) const {
    const std::string& last = member.reader.last_line();
    const auto quoting = [&](const std::string& problem) {
      return ProcessOutcome{
          unknown, last.empty() ? problem : stored_text("{}; it said: {}", problem, last.substr(0, 200))};
    };
    if (member.fate && !member.command->process().succeeded()) return quoting(*member.fate);
    if (member.reader.rates().empty()) {
      return quoting(
          stored_text("printed no rate in {}; --rate-pattern must catch a number", format_duration(now_s)));
    }
    const std::vector<RateReader::Rate>& rates = member.reader.rates();
    double longest_pause_s = 0;
    for (std::size_t index = 1; index < rates.size(); ++index) {
      longest_pause_s = std::max(longest_pause_s, rates[index].time_s - rates[index - 1].time_s);
    }
    if (const double silent_s = now_s - rates.back().time_s;
        !member.fate && silent_s > std::max(settings_.duration_s / 2, 3 * longest_pause_s)) {
      return {unknown, stored_text("printed no rate for its last {}: it hung, or needs a longer --duration",
                                   format_duration(silent_s))};
    }
    const SteadyRate steady =
        steady_rate(member.reader.rates(), settings_.warmup_share, all_began_s_, first_end_s_);
    if (!(steady.it_per_s > 0)) return quoting(stored_text("finished no iteration"));
    // A command that is over in a moment may just have been started a moment later than the others.
    constexpr double moment_s = 2;
    return {steady.it_per_s, "", steady.within_window || members_.size() == 1 || now_s < moment_s};
  }

  TrainCase settings_;
  std::vector<Member> members_;
  Stopwatch clock_;
  double all_began_s_ = never;
  double first_end_s_ = never;
};

}  // namespace

std::unique_ptr<ProcessGroup> start_workloads(const Job& job, const Strings& cpus,
                                              const Environment& environment) {
  return std::make_unique<WorkloadGroup>(job, cpus, environment);
}

std::unique_ptr<ProcessGroup> start_commands(const TrainCase& settings, const Strings& cpus,
                                             Environment environment) {
  return std::make_unique<CommandGroup>(settings, cpus, std::move(environment));
}

}  // namespace shakedown
