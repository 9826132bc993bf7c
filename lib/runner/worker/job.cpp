#include "lib/runner/worker/job.h"

#include "lib/core/error.h"
#include "lib/results/rank_writer.h"

namespace shakedown {

SHAKEDOWN_DEFINE_JSON(Job, test, parameters, own, series, position, members, ranks, gpu_uuid, cpus, seed,
                      last_of_group)

void JobContext::emit(const Sample& sample) {
  channel_.send({{"type", "samples"}, {"entry", Entry{{}, {}, {sample}}}});
}

std::map<int, Json> JobContext::share(const Json& value) {
  channel_.send({{"type", "share"}, {"value", value}});
  const std::optional<Json> answer = channel_.receive();
  if (!answer) throw Error("the supervisor closed the channel");
  return answer->at("values").get<std::map<int, Json>>();
}

void serve_jobs(Channel& channel, Progress& progress, const JobHandler& handler) {
  JobContext context(channel, progress);
  while (const std::optional<Json> message = channel.receive()) {
    try {
      channel.send({{"type", "done"}, {"details", handler(message->at("job").get<Job>(), context)}});
    } catch (const std::exception& error) {
      channel.send({{"type", "error"}, {"message", error.what()}});
    }
  }
}

}  // namespace shakedown
