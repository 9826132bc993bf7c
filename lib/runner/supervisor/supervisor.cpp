#include "lib/runner/supervisor/supervisor.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <future>

#include "lib/core/process/process.h"
#include "lib/runner/supervisor/probe.h"

namespace shakedown {

Supervisor::Supervisor(Messenger& messenger, const Program& program, Watchdog& watchdog,
                       double first_patience_s)
    : messenger_(messenger), program_(program), watchdog_(watchdog), patience_s_(first_patience_s) {
  watchdog_.expect("waiting for rank 0", first_patience_s + 10);
}

ExitCode Supervisor::serve() {
  // Staggered, so that one rank speaks: rank 1, or another host's first if rank 0's whole host is gone.
  const double turn_s = messenger_.rank() == 1 ? 0 : messenger_.rank() == messenger_.machine_leader() ? 1 : 2;
  Stopwatch quiet;
  while (!exit_code_) {
    if (poll()) {
      quiet.restart();
    } else if (since_request_.seconds() > patience_s_ + turn_s) {
      give_up_on_coordinator();
    } else {
      pause(quiet.seconds());
    }
  }
  return *exit_code_;
}

bool Supervisor::poll() {
  bool busy = false;
  try {
    if (const std::optional<Letter> letter = messenger_.receive(Mailbox::supervisor)) {
      busy = true;
      handle(letter->body.get<Request>(), letter->enclosure);
    }
    if (!run_) return busy;
    try_the_file_system();
    const auto share = [&](const Json& value) {
      busy = worker_awaits_group_ = true;
      respond({Response::Type::share, value});
    };
    const auto store = [&](std::vector<Sample> samples) {
      for (const Sample& sample : samples) {
        stored_right_ += sample.wrong == 0 ? 1 : 0;
        if (sample.wrong > 0) stored_wrong_.push_back(sample);
      }
      record({event(EventKind::not_run), {}, std::move(samples)});
    };
    const auto ready = [&] {
      busy = worker_awaits_group_ = true;
      respond({Response::Type::ready});
    };
    std::optional<Entry> outcome = run_->poll({share, store, ready});
    if (!outcome) return busy;
    run_.reset();
    if (!restart_after(*outcome)) conclude(std::move(*outcome));
  } catch (const std::exception& error) {
    run_.reset();
    respond({Response::Type::trouble, error.what()});
  }
  return true;
}

void Supervisor::pause(double quiet_s) {
  if (!run_) return sleep_seconds(polling_pause_s(quiet_s));
  // A worker that is not waiting for its group wakes us itself, and each needless look can take its processor
  // in the middle of a latency test.
  worker_->channel().wait(worker_awaits_group_ ? polling_pause_s(quiet_s)
                                               : std::clamp(quiet_s, 200e-6, 0.25));
}

void Supervisor::handle(const Request& request, std::span<const std::uint8_t> enclosure) {
  if (!request.step.empty()) {
    since_request_.restart();
    patience_s_ = request.patience_s;
    step_ = request.step;
    watchdog_.expect(step_, patience_s_ + 10);
  }
  switch (request.type) {
    case Request::Type::probe:
      return start(request.body.get<Order>());
    case Request::Type::run: {
      auto order = from_wire(enclosure).get<Order>();
      return start(request.body.get_to(order));
    }
    case Request::Type::attach:
      return attach(request.body.get<Attachment>());
    case Request::Type::idle:
      order_ = request.body.get<Order>();
      if (order_.variant != worker_variant_) stop_worker();
      return reply();
    case Request::Type::inquire:
      return reply(request.body.get<bool>() && evidence_ ? Json(evidence_->inquire(inquiry_timeout_s))
                                                         : Json());
    case Request::Type::discard:
      if (request.body.get<bool>()) {
        worker_.reset();
        restarts_left_ = max_restarts;
      }
      return reply();
    case Request::Type::finish:
      order_ = {};
      stop_worker();
      return reply(used());
    case Request::Type::paused:
      return restart_deadlines();
    case Request::Type::shared:
      worker_awaits_group_ = false;
      if (run_) worker_->channel().post(Packet::Type::shared, request.body);
      return;
    case Request::Type::cancel:
      if (run_) run_->cancel();
      return;
    case Request::Type::exit:
      exit_code_ = request.body.get<ExitCode>();
  }
}

void Supervisor::attach(const Attachment& attachment) {
  attachment_ = attachment;
  try {
    use_files([&] {
      File file(attachment.path, O_RDWR);
      if (holds_launch_token(file, attachment.layout, attachment.token)) file_ = std::move(file);
    });
    if (file_) writer_.emplace(*file_, attachment.layout, messenger_.rank(), attachment.used);
  } catch (const Error&) {
    if (messenger_.rank() == 0) throw;  // Any other rank falls back on the relay, and says so in its reply.
  }
  reply(writer_.has_value());
}

void Supervisor::start(const Order& order) {
  order_ = order;
  stored_right_ = 0;
  stored_wrong_.clear();
  worker_awaits_group_ = false;
  if (attachment_) record({event(EventKind::started), {}, {}});
  if (order.variant != worker_variant_) stop_worker();
  if (!worker_) start_worker(order);
  if (order.read_counters) counters_before_ = read_counters();
  run_.emplace(*worker_, order.job, order.timeout_s, since_request_);
}

void Supervisor::start_worker(const Order& order) {
  worker_variant_ = order.variant;
  if (order.in_supervisor) {
    if (!messenger_.threaded()) {
      throw Error("this MPI library lacks MPI_THREAD_MULTIPLE, which --backend mpi needs");
    }
    worker_ = start_worker_thread(program_.job_handler);
    return;
  }
  Environment environment = worker_environment(process_environment(), order.environment);
  if (attachment_ && !attachment_->evidence_folder.empty()) {
    const std::string name =
        fmt::format("rank{}.{}.{}", messenger_.rank(), order.variant, ++workers_started_);
    use_files([&] { evidence_.emplace(attachment_->evidence_folder, name).prepare(environment); });
  }
  worker_ = start_worker_process(environment, evidence_ ? evidence_->stem() : Path());
}

bool Supervisor::restart_after(const Entry& outcome) {
  // Its first step is to open the device, and involves no peer.
  const bool never_began = outcome.event.kind == EventKind::error && outcome.event.progress <= 1;
  restarts_left_ = never_began ? restarts_left_ - 1 : 0;
  if (!never_began || restarts_left_ < 0) return false;
  worker_.reset();
  sleep_seconds(0.5);
  start_worker(order_);
  run_.emplace(*worker_, order_.job, order_.timeout_s, since_request_);
  return true;
}

void Supervisor::conclude(Entry outcome) {
  if (!attachment_) {
    worker_.reset();
    return reply(probe_reply(outcome, messenger_));
  }
  Event ending = event(outcome.event.kind);
  ending.progress = outcome.event.progress;
  outcome.event = ending;
  if (evidence_) {
    const std::string trial =
        fmt::format("case{}.round{}.group{}", order_.case_index, order_.round, order_.group);
    use_files([&] { evidence_->collect(outcome.details, trial, order_.job.last_of_group); });
  }
  if (order_.read_counters && !counters_before_.empty()) {
    outcome.details["traffic"] = traffic_between(counters_before_, read_counters());
  }
  record(outcome);
  // Of what was stored on the way, rank 0 needs only the wrong values, and must not miss the rest.
  outcome.samples.insert(outcome.samples.end(), stored_wrong_.begin(), stored_wrong_.end());
  if (outcome.details.contains("readings")) {
    outcome.details["readings"] = outcome.details["readings"].get<std::size_t>() - stored_right_;
  }
  // Nor does it need what only the analysis reads, and its time for each rank bounds the size of a job.
  for (const char* key : {"transport", "traffic", "log", "seconds", "tails", "cpus"})
    if (outcome.details.is_object()) outcome.details.erase(key);
  respond({Response::Type::reply, outcome.details, rows_of(outcome)});
  // Should rank 0 be lost from here on, that is no failure of this case.
  if (ending.kind == EventKind::completed) order_.job.ranks.clear();
}

void Supervisor::record(Entry entry) {
  if (!writer_) return respond({Response::Type::relay, entry});
  const bool sync = entry.event.kind != EventKind::started;
  use_files([&] {
    writer_->append(std::move(entry));
    if (sync) file_->sync();
  });
}

void Supervisor::use_files(const std::function<void()>& work) {
  constexpr double most_wait_s = 3600;
  std::future<void> done = std::async(std::launch::async, work);
  for (const Stopwatch waited; done.wait_for(std::chrono::seconds(1)) != std::future_status::ready;) {
    if (waited.seconds() > most_wait_s) {
      print_problem(program_.name.value,
                    fmt::format("the file system has not answered {} for an hour", host_name()));
      Messenger::abort(ExitCode::incomplete);
    }
    restart_deadlines();
    respond({Response::Type::waiting, waited.seconds()});
    // Rank 0 reads no letter until it is done.
    if (messenger_.rank() == 0) announce_pause(host_name(), waited.seconds());
  }
  done.get();
}

void Supervisor::announce_pause(const std::string& host, double waited_s) {
  if (since_announced_.seconds() < 0.5) return;
  since_announced_.restart();
  for (int rank = 0; rank < messenger_.size(); ++rank)
    messenger_.send(rank, Mailbox::supervisor, Request{Request::Type::paused});
  if (waited_s < 10 || (since_said_ && since_said_->seconds() < 60)) return;
  since_said_.emplace();
  print_line(
      fmt::format("    {} has been waiting for the file system for {}", host, format_duration(waited_s)));
}

void Supervisor::restart_deadlines() {
  since_request_.restart();
  watchdog_.expect(step_, patience_s_ + 10);
  if (run_) run_->restart_deadline();
}

void Supervisor::try_the_file_system() {
  if (!file_ || messenger_.rank() != messenger_.machine_leader() ||
      since_request_.seconds() < order_.timeout_s / 2 || since_tried_.seconds() < 5)
    return;
  since_tried_.restart();
  use_files([&] {
    struct statvfs space {};
    ::fstatvfs(file_->descriptor(), &space);
  });
}

void Supervisor::stop_worker() {
  if (!worker_) return;
  worker_->channel().finish_sending();
  for (const Stopwatch waited; !worker_->fate() && waited.seconds() < 1;) sleep_seconds(0.001);
  worker_.reset();
}

Event Supervisor::event(EventKind kind) const {
  return {.kind = kind,
          .rank = static_cast<std::uint32_t>(messenger_.rank()),
          .members = static_cast<std::uint32_t>(order_.job.members),
          .trial = {order_.case_index, order_.round, order_.group, attachment_->attempt},
          .unix_time = unix_time()};
}

void Supervisor::give_up_on_coordinator() {
  const std::string message = stored_text("no word from it for {:.0f} s", since_request_.seconds());
  print_problem(program_.name.value,
                fmt::format("rank 0 (host {}) stopped answering while {}: {}. Rank {} ends the job",
                            messenger_.host_of(0), step_, message, messenger_.rank()));
  watchdog_.expect("ending the job", 5);
  if (writer_) {
    Event lost = event(EventKind::lost);
    lost.members = has(order_.job.ranks, 0) ? lost.members : 0;
    lost.subject = 0;
    try {
      record({lost, {{"step", step_}, {"message", message}}, {}});
    } catch (const Error& error) {
      print_problem(program_.name.value, error.what());
    }
  }
  worker_.reset();
  Messenger::abort(ExitCode::fail);
}

}  // namespace shakedown
