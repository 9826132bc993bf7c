#include "lib/runner/worker/job.h"

#include "lib/core/clock.h"
#include "lib/core/error.h"
#include "lib/results/rank_writer.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Job, purpose, test, item, parameters, own, series, position, members, ranks, gpu_uuid,
                      cpus, seed, last_of_group, has_company, side_by_side, timeout_s, limit)

void JobContext::emit(const Sample& sample) { channel_.send(Packet::Type::samples, Entry{{}, {}, {sample}}); }

std::map<int, Json> JobContext::share(const Json& value) {
  channel_.send(Packet::Type::share, value);
  const std::optional<Packet> answer = channel_.receive();
  if (!answer) throw Error("the supervisor closed the channel");
  return answer->body.get<std::map<int, Json>>();
}

void JobContext::await_all_groups() {
  channel_.send(Packet::Type::ready);
  if (!channel_.receive()) throw Error("the supervisor closed the channel");
}

void serve_jobs(Channel& channel, Progress& progress, const JobHandler& handler) {
  JobContext context(channel, progress);
  while (const std::optional<Packet> message = channel.receive()) {
    if (message->type != Packet::Type::job) continue;
    try {
      channel.send(Packet::Type::done, handler(message->body.get<Job>(), context));
    } catch (const std::exception& error) {
      channel.send(Packet::Type::error, error.what());
    }
  }
}

void Recorder::put(std::string_view series, double value, Sample sample) {
  const auto found = std::ranges::find(job_.series, series);
  if (found == job_.series.end()) throw Error("the plan has no series '{}' for {}", series, job_.test);
  sample.status = sample.wrong > 0 ? SampleStatus::wrong : SampleStatus::correct;
  sample.series = static_cast<std::uint16_t>(found - job_.series.begin());
  sample.point = count_++;
  sample.value = value;
  sample.unix_time = unix_time();
  context_.emit(sample);
}

void Recorder::put_wrong(std::string_view series, std::uint64_t wrong, Sample sample) {
  sample.wrong = wrong;
  put(series, static_cast<double>(wrong), sample);
}

void Recorder::put_count(const std::string& series, const Strings& amiss) {
  put(series, static_cast<double>(amiss.size()));
  if (!amiss.empty()) describe(series, join_some(amiss, 4).english());
}

}  // namespace shakedown
