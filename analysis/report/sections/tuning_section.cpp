#include "analysis/judge/tuning.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

Strings lines_of(const Environment& settings) {
  Strings lines;
  for (const auto& [name, value] : settings) lines.push_back(fmt::format("{}={}", name, value));
  return lines;
}

Bullet advice_for(const TuningOutcome& outcome, const Run& run) {
  if (!run.ended || !run.tuning[0].trouble.empty())
    return {tr("No advice: the run did not finish, or it failed with the site's own settings")};
  if (outcome.best == nullptr)
    return {tr("Keep the defaults: no setting was more than {:.0f}% faster", 100 * least_tuning_gain)};
  const std::string settings = join(lines_of(outcome.best->settings), " ");
  if (std::isnan(outcome.gain))
    return {tr("Keep the defaults: {} looked best, but could not be measured again", settings)};
  if (!outcome.is_worth_it) {
    return {
        tr("Keep the defaults: {} looked best, but when measured again it gained {:.1f}%, and the noise is "
           "{:.1f}%",
           settings, 100 * outcome.gain, 100 * outcome.noise)};
  }
  const auto& [collective, bytes] = outcome.worst_at;
  Bullet advice{
      tr("Use {}: it is {:.1f}% faster at {}, and the noise is {:.1f}%", settings, 100 * outcome.gain,
         outcome.best->shape.name(), 100 * outcome.noise),
      {outcome.worst_loss > 0 ? tr("Its worst loss is in {} of {}, which takes {:.1f}% longer", collective,
                                   format_size(bytes), 100 * outcome.worst_loss)
                              : tr("It is slower at no size"),
       tr("A job's own variables outrank /etc/nccl.conf. The lines for that file, on every host, are:")}};
  std::ranges::copy(lines_of(outcome.best->settings), std::back_inserter(advice.details));
  return advice;
}

}  // namespace

Section tuning_section(const Report& report) {
  Section section{.title = tr("NCCL's settings"),
                  .table = table_of({tr("Tried")}, {tr("Gain in one launch")})};
  for (const Run& run : report.inputs->runs) {
    if (run.tuning.empty()) continue;
    const TuningOutcome outcome = conclude_tuning(run.tuning);
    section.bullets.push_back(advice_for(outcome, run));
    for (const auto& [launch, gain] : outcome.tried) {
      const std::string settings = join(lines_of(launch->settings), " ");
      section.table.rows.push_back(
          {settings, std::isnan(gain) ? tr("not measured") : Message(fmt::format("{:+.1f}%", 100 * gain))});
      if (!launch->trouble.empty()) section.remarks.push_back(tr("{}: {}", settings, launch->trouble));
    }
  }
  return section;
}

}  // namespace shakedown
