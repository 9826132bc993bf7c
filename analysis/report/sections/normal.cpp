#include "analysis/judge/case_judge.h"
#include "analysis/judge/threshold.h"
#include "analysis/report/sections.h"

namespace shakedown {
namespace {

/// What makes this run's healthy figure differ from the one that people quote.
Messages particulars_of(const Result& result) {
  const Conditions& conditions = result.conditions;
  const NodeLinks& links = result.usual_links;
  const Measurement& measurement = *result.measurement;
  Messages particulars;
  if (links.domain_nodes > 1) {
    particulars.push_back(conditions.domain_guessed
                              ? tr("an assumed NVLink domain of {} nodes", links.domain_nodes)
                              : tr("an NVLink domain of {} nodes", links.domain_nodes));
  }
  if (measurement.shape.nodes != 1 && !conditions.one_domain) {
    const double gbit_s = links.rail_gb_s * 8;
    const bool one = measurement.test.is(Scope::rdma);
    particulars.push_back(!result.rails_assumed
                              ? (one ? tr("a {:g}G rail", gbit_s) : tr("{}x{:g}G rails", links.rails, gbit_s))
                          : one ? tr("an assumed {:g}G rail", gbit_s)
                                : tr("an assumed {} rails", links.rails_text()));
  }
  if (!conditions.ring.empty()) {
    particulars.push_back(tr("a ring ({})", conditions.ring));
  } else if (!conditions.nvls_off.empty() && links.nvlink_reduces && measurement.shape.gpus_per_node > 2) {
    particulars.push_back(tr("NVLS off ({})", conditions.nvls_off));
  }
  if (conditions.sharp) particulars.push_back(tr("SHARP"));
  if (measurement.sharers > 1) particulars.push_back(tr("{} groups side by side", measurement.sharers));
  return particulars;
}

Message why_low(const Result& result, const Causes& causes) {
  if (causes.located) return tr("the likeliest cause: {}", causes.likely[0]);
  const Transport& used = *result.group->transport;
  const bool between_nodes = result.measurement->shape.nodes != 1;
  if (between_nodes && used.uses_sockets()) return tr("NCCL used TCP sockets and not RDMA");
  if (between_nodes && used.lacks_gpudirect()) return tr("NCCL ran without GPUDirect RDMA");
  if (judged_size(result) > 0 &&
      judged_size(result) < (result.measurement->test.is(Scope::rdma) ? 64 * kib : gib - gib / 8)) {
    return tr("the sweep stops at {}, which is too small for full speed", format_size(judged_size(result)));
  }
  if (!result.conditions.unmodelled.empty())
    return tr("{} overrides NCCL's own choice", result.conditions.unmodelled);
  if (like_nvls_off(result))
    return tr("that is what it gives with NVLS off or as a ring, so check those first");
  if (result.conditions.domain_guessed)
    return tr("either NVLink joins fewer nodes than assumed (pass --nvlink-domain), or there is a fault");
  if (between_nodes && result.rails_assumed && !result.conditions.one_domain)
    return tr("either the rails are fewer or slower than assumed (pass --rails), or there is a fault");
  return causes.likely.empty() ? tr("no setting in the input explains it")
                               : tr("the likeliest cause: {}", causes.likely[0]);
}

double usual_of(const Result& result) {
  return result.healthy > 0 ? result.healthy : result.ceiling.expected;
}

Message sentence_for(const Result& result, const Causes& causes) {
  const Measurement& measurement = *result.measurement;
  if (result.group->health != Health::sound || !(result.value > 0) || measurement.diagnostic ||
      result.run->is_of_a_workload())
    return "";
  // The tables give the reference variant's figure, so any other is named.
  const Message measured =
      tr("{} measured {} GB/s", result.against_variant ? result.case_name() : result.subject(),
         format_figure(result.value));
  if (!(result.healthy > 0)) {
    return result.ceiling.expected > 0 && measurement.test.is(Scope::collective)
               ? tr("{}, which is {} of the ceiling; no healthy figure is known for this kind of machine",
                    measured, format_percent(result.share_of_ceiling()))
               : "";
  }
  const Messages particulars = particulars_of(result);
  Message healthy = tr("a healthy machine of this kind gives about {:.3g}", result.healthy);
  if (!particulars.empty()) healthy += tr(" with {}", join(particulars, tr(" and ")));
  NodeLinks plain = result.usual_links;
  plain.ring = plain.nvls_off = false;
  if (const double usual = healthy_for(measurement, plain);
      (result.usual_links.ring || result.usual_links.nvls_off) &&
      usual > 1.1 * healthy_for(measurement, result.usual_links)) {
    healthy += tr(", and {:.3g} with NCCL's defaults", usual);
  }
  const double share = result.value / result.healthy;
  if (result.value > 1.1 * ceiling_for(measurement, result.usual_links).hard) {
    return tr("{}, where {}, so it is more than those links can carry; check the unit and --rails", measured,
              healthy);
  }
  if (share > 1 / normal_share) return tr("{}, where {}, so it is faster than expected", measured, healthy);
  if (share >= (result.missed && !unreachable(result) ? 0.97 : normal_share))
    return tr("{}, where {}, so it is normal", measured, healthy);
  return tr("{}, where {}, so it is {} low; {}", measured, healthy, format_percent(1 - share),
            why_low(result, causes));
}

}  // namespace

Message is_it_normal(const Report& report, const Result& result) {
  // Healthy figures are known for large sizes only.
  const std::optional<Result> full = at_full_size(result);
  const Message sentence = sentence_for(full ? *full : result, report.causes_of(result));
  return full && !sentence.empty() ? tr("At full size, {}", sentence) : sentence;
}

Section normal_section(const Report& report) {
  constexpr std::size_t max_sentences = 4;
  const auto lowness = [](const Result* result) {
    const double share = result->value / usual_of(*result);
    // Of those that are normal, the usual order of tests and the largest shape come first.
    return result->status > Status::evidence || share < normal_share ? share : 2;
  };
  std::map<CaseKey, const Result*> by_case;
  std::vector<const Result**> cases;
  for (const Result& result : report.results) {
    if (!(result.healthy > 0 ||
          (result.ceiling.expected > 0 && result.measurement->test.is(Scope::collective))) ||
        !(result.value > 0) || result.group->health != Health::sound || result.measurement->diagnostic ||
        result.run->is_of_a_workload() || (report.profile && !result.gated && report.speed_judged)) {
      continue;
    }
    const auto [entry, added] =
        by_case.try_emplace({result.measurement->test, result.measurement->shape}, &result);
    if (added) cases.push_back(&entry->second);
    if (result.value / usual_of(result) < entry->second->value / usual_of(*entry->second))
      entry->second = &result;
  }
  std::ranges::stable_sort(cases, [&](const Result** a, const Result** b) {
    return std::pair(lowness(*a), (*b)->measurement->shape) <
           std::pair(lowness(*b), (*a)->measurement->shape);
  });
  Section section{.title = tr("Is it normal?")};
  for (std::size_t index = 0; index < std::min(cases.size(), max_sentences); ++index)
    section.bullets.push_back({is_it_normal(report, **cases[index])});
  return section;
}

}  // namespace shakedown
