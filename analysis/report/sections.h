#pragma once

#include "analysis/report/document.h"
#include "analysis/report/host_figures.h"

namespace shakedown {

inline constexpr std::size_t max_rows = 200;
inline constexpr std::size_t max_bullets = 40;

/// Cuts a long list short, and says where the rest is.
void cap_bullets(Section& section);
/// Does the same to every table, and drops the columns and the sections that hold nothing.
void trim_sections(Document& document);

Message word_for(Action action);
Message word_for(Confidence confidence);
/// To rank results by: how many times too large or too small its figure is, as a logarithm.
double size_of_miss(const Result* result);

/// "1.25x", or "-".
std::string format_ratio(double value);

/// "3 of 4 hosts, 4 of 6 pairs, 1 of 8 rails".
Message describe_coverage(const Coverage& coverage);
/// "3 PASS, 1 FAIL (n3)".
Message tally_hosts(const Report& report);
/// Each host's status, action and reasons, said once for those that share them.
Section host_verdicts(const Report& report);

/// A row for each fault: the part, what is wrong, the hosts held, who must act and what to do.
Section fault_table(const Report& report);
/// The same rows, for a terminal.
Section fault_list(const Report& report);
/// What keeps the verdict from being complete, and is no fault.
Section gap_section(const Report& report);
/// For each fault, what shows it and the retest that closes it.
Section evidence_section(const Report& report, Detail detail);
Bullet fault_row(const Report& report, const Fault& fault);
Messages evidence_of(const Report& report, const Fault& fault);
/// Its part, with the switch port that a host's cable leads to.
Message place_of(const Report& report, const Fault& fault);
/// The clauses of the contract that its figures miss.
Strings clauses_missed_by(const Fault& fault);
/// Those that show the fault again. The last is the likeliest for a vendor to have.
Strings commands_for(const Report& report, const Fault& fault);
inline std::string fault_anchor(std::size_t place) { return fmt::format("fault-{}", place + 1); }
inline std::string host_anchor(HostId host) { return fmt::format("host-{}", host + 1); }
/// The worst figure of each of the few cases that show a fault most.
Messages worst_figures_of(const Fault& fault);

/// The verdict, with its scope and coverage.
Section summary_section(const Report& report);
/// "Depth: quick, with 20 s of stress".
Message depth_line(const Report& report);
/// What a PASS could have seen.
Message smallest_loss_line(const Report& report);
Section smallest_loss_section(const Report& report);
/// Each case against the baselines.
Section change_section(const Report& report);
/// For a terminal, where each begins with the name of its kind.
Section finding_section(const Report& report, Detail detail);
Section finding_table(const Report& report);
Section result_list(const Report& report, Detail detail);
/// Each result against its variant, or against the baselines.
Section comparison_section(const Report& report, bool of_baselines);
Section input_section(const Report& report);
Section environment_section(const Report& report);

/// Those of the inputs, with the last one's outcome.
std::vector<Attempt> attempts_of(const Report& report);
Section attempts_section(const Report& report);
Section trend_section(const Report& report);
/// With their serial numbers and UUIDs.
Section gpu_section(const Report& report);
/// "61 of 64 hosts accepted".
Message acceptance_of(const Report& report);
/// "Measured on 2026-03-01"; empty if no input says.
Message dates_of(const Report& report);
/// "2026-03-01", in UTC.
std::string today();
/// Each limit that has a clause, and how it was met.
Section contract_section(const Report& report);

/// A row for each host, with its main figures.
Section host_table(const Report& report, const FleetFigures& figures);
/// Every host against each limit.
Section limit_plots(const Report& report, const FleetFigures& figures);
/// Every host, by rack or by leaf.
Section fleet_section(const Report& report);
/// Empty if it is not known.
std::string rack_of(const Report& report, const std::string& host);
/// The leaves that a host is cabled to, as "leaf3-r[0-7]"; empty if they are not known.
std::string leaves_of(const Report& report, const std::string& host);
/// By host, the places of the faults that hold it back.
std::vector<std::vector<std::size_t>> faults_by_host(const Report& report);
/// The topology's size, the spine's figures, the list for a technician and the picture.
Section fabric_section(const Report& report);
FabricMap fabric_map(const Report& report);

/// A host x rail table for each pattern, and then the ports' counters.
std::vector<Section> rdma_sections(const Report& report);
/// How long single operations of the collectives took at small sizes.
Section jitter_section(const Report& report);
/// What nccl_matrix --tune found.
Section tuning_section(const Report& report);
/// Each node's suite, and the figures over all nodes.
std::vector<Section> node_sections(const Report& report, Detail detail);
bool is_in_the_matrix(const Result& result);
Section collective_matrix(const Report& report);
Message remark_on_one_rank();
/// The results that did not pass, with their likely causes.
Section shortfall_section(const Report& report, Detail detail);
/// Enough to tell results of the same case apart.
Message origin_of(const Result& result);
std::vector<Section> training_sections(const Report& report);
/// For each workload: its patterns, and the estimate of a step.
std::vector<Section> workload_sections(const Report& report);
Section plot_section(const Report& report);
/// Of the cases that record their figures over time.
void add_timelines(std::vector<Chart>& charts, const Report& report);
/// Host by host, and host by rail.
void add_heat_maps(std::vector<Chart>& charts, const Report& report);

/// Whether a result is of the variant that the profile gates, which is the one that is plotted.
bool is_main_variant(const Report& report, const Result& result);

/// One sentence: what was measured, what a healthy machine of this kind gives, and why they differ. Empty for
/// a result that is no bandwidth of real hardware.
Message is_it_normal(const Report& report, const Result& result);

/// That sentence for the worst result of the few cases that matter most.
Section normal_section(const Report& report);

}  // namespace shakedown
