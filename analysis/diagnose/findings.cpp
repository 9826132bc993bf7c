#include "analysis/diagnose/findings.h"

namespace shakedown {
namespace {

auto key_of(const Finding& finding) {
  return std::tuple(finding.kind, finding.subject, finding.confidence ? "" : finding.message);
}

}  // namespace

void Findings::add(const Finding& finding) {
  if (places_.emplace(key_of(finding), all_.size()).second) all_.push_back(finding);
}

void Findings::add_suspect(const Finding& finding) {
  const auto [place, added] = places_.emplace(key_of(finding), all_.size());
  if (added) return all_.push_back(finding);
  Finding& known = all_[place->second];
  Finding weaker = finding;
  if (std::pair(finding.fails, finding.confidence) > std::pair(known.fails, known.confidence))
    std::swap(known, weaker);
  if (!known.blocks_pass) known.blocks_pass = weaker.blocks_pass;
  known.evidence.insert(known.evidence.end(), weaker.evidence.begin(), weaker.evidence.end());
}

void Findings::drop(const std::function<bool(const Finding&)>& unwanted) {
  places_.clear();
  for (const Finding& finding : std::exchange(all_, {}))
    if (!unwanted(finding)) add(finding);
}

Finding suspicion(FindingKind kind, const Location& where, const Message& message, Confidence confidence,
                  bool blocks, std::vector<Evidence> evidence) {
  return {.kind = kind,
          .subject = where.text(),
          .message = message,
          .confidence = confidence,
          .where = where,
          .blocks_pass = blocks ? std::optional(where.hosts) : std::nullopt,
          .evidence = std::move(evidence)};
}

double loss_that_blocks(const Judgement& judgement, bool judged) {
  constexpr double usual = 0.15;
  // Losses are reported to the nearest per cent.
  constexpr double rounding = 0.005;
  if (judgement.profile && judgement.profile->behind_peers > 0)
    return judgement.profile->behind_peers - rounding;
  return judged ? usual - rounding : 0;
}

}  // namespace shakedown
