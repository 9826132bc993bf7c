#include "analysis/model/judgement.h"

#include <array>
#include <cmath>

#include "lib/core/host_list.h"

namespace shakedown {

std::string CaseKey::subject() const {
  if (shape.nodes > 0) {
    const bool of_a_pattern = variant == workload_variant && !label.empty();
    return fmt::format("{} {}{}", test, shape.name(), of_a_pattern ? " " + label : "");
  }
  std::string text = test.name();
  for (const std::string* which : {&device, &label}) text += which->empty() ? "" : " " + *which;
  return text;
}

Area::Area(const Test& test)
    : kind(std::array{nodes, collectives, rdma, training}.at(static_cast<std::size_t>(test->scope))) {
  if (test.is(Role::link_health)) kind = rdma;
  if (!test->program.empty() && test->program != name_in(tool_names, Tool::node_check))
    *this = {own_checks, test->program};
}

Message Area::name() const {
  return std::array<Message, 8>{tr("DCGM"),  tr("RDMA"),     tr("collectives"), tr("node figures"),
                                tr("nodes"), tr("training"), program,           tr("readings")}
      .at(kind);
}

std::string Result::case_name() const { return name_with_variant(measurement->key()); }

Area Result::area() const {
  if (run->tool == Tool::dcgmi) return Area::dcgm;
  if (run->tool == Tool::readings) return Area::readings;
  if (run->tool == Tool::own_checks) return {Area::own_checks, run->own_name};
  // A workload describes a machine, and answers for the collectives only where a profile has limits for it.
  if (run->is_of_a_workload() && (!gated || measurement->test.is(Role::link_health))) return Area::training;
  if (measurement->test.is(Role::link_health) && run->tool == Tool::nccl_matrix) return Area::collectives;
  if (measurement->test.is(Role::link_health) && run->tool == Tool::train_scaling) return Area::training;
  // What node_check measures of collectives and RDMA says nothing of the fabric.
  return measurement->item.empty()  ? Area(measurement->test)
         : run->tool == Tool::table ? Area::node_figures
                                    : Area::nodes;
}

Status worse_of(Status a, Status b) {
  return a == Status::evidence ? b : b == Status::evidence ? a : std::max(a, b);
}

std::ptrdiff_t NodeVerdict::passed() const {
  return std::ranges::count(items, Status::pass, &ItemVerdict::status);
}

Status NodeVerdict::worst() const {
  return std::ranges::max_element(items, {}, &ItemVerdict::status)->status;
}

std::string format_quantity(double value, const std::string& unit) {
  if (unit.empty()) return fmt::format("{:g}", value);
  return format_figure(value) + (unit == "%" ? "" : " ") + unit;
}

const std::string& quoted_unit(const Test& test, const Limit* limit) {
  return limit == nullptr || limit->quoted_in.empty() ? test->unit : limit->quoted_in;
}

double quoted_value(double value, const Test& test, const Limit* limit) {
  return limit == nullptr || limit->quoted_in.empty() ? value : value / test.unit_factor(limit->quoted_in);
}

std::string format_quoted(double value, const Test& test, const Limit* limit) {
  return format_quantity(quoted_value(value, test, limit), quoted_unit(test, limit));
}

std::string GroupRef::quoted(double value) const {
  return format_quoted(value, measurement().test, verdict().limit);
}

void Judgement::add_gap(const Run* run, const Message& text) {
  gaps.push_back({run, run == nullptr ? text : tr("{}: {}", run->source, text)});
}

const std::optional<Profile>& Judgement::profile_for(const Strings& hosts) const {
  for (const OtherModel& model : other_models) {
    const auto is_of_it = [&](const std::string& host) { return model.hosts.contains(host); };
    if (!hosts.empty() && std::ranges::all_of(hosts, is_of_it)) return model.profile;
  }
  return profile;
}

const Group& GroupRef::group() const { return result->measurement->groups[index]; }
const GroupVerdict& GroupRef::verdict() const { return result->groups[index]; }
const Measurement& GroupRef::measurement() const { return *result->measurement; }
bool GroupRef::good() const { return verdict().status <= Status::evidence; }

bool GroupRef::fell_short() const {
  return verdict().status == Status::fail || verdict().missed || group().trouble == FailureKind::cut_off;
}

Message describe_outcome(const GroupRef& ref, const std::string& host) {
  const Measurement& measurement = ref.measurement();
  const Group& group = ref.group();
  Message text = ref.result->gated ? ref.result->subject() : ref.result->case_name();
  if (group.hosts.size() <= 1 && !group.endpoints.empty() && measurement.device.empty())
    text = tr("{} on {}", text, Message::stored(group.endpoints[0]));
  if (!host.empty() && group.hosts.size() == 2 && group.hosts[0] != group.hosts[1] &&
      group.culprits.empty() && ref.fell_short()) {
    text = tr("{} with {}", text, group.hosts[group.hosts[0] == host ? 1 : 0]);
  }
  const double value = ref.verdict().value;
  if (group.health == Health::sound && std::isfinite(value) &&
      measurement.test->sense != BetterDirection::none)
    text = tr("{} is {}", text, ref.quoted(value));
  const auto cause = std::ranges::find_if(group.errors, [](const ErrorSighting& seen) {
    return seen.error->blames != KnownError::Blames::peer && !seen.error->survivable;
  });
  if (ref.good()) return text;
  return tr("{}: {}", text, cause != group.errors.end() ? cause->error->meaning : ref.verdict().reason);
}

std::string name_of(Status status) {
  return name_in(std::array{"PASS", "EVIDENCE", "SKIP", "ERROR", "FAIL"}, status);
}

std::string name_of(Verdict verdict) {
  return verdict == Verdict::pass ? "PASS" : verdict == Verdict::fail ? "FAIL" : "INCOMPLETE";
}

std::string format_percent(double fraction) {
  if (!std::isfinite(fraction)) return "-";
  return fmt::format("{:.{}f}%", 100 * fraction, std::abs(fraction) < 0.00995 && fraction != 0 ? 2 : 1);
}

}  // namespace shakedown
