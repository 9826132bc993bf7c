#include "analysis/report/sections.h"
#include "lib/core/version.h"

namespace shakedown {
namespace {

void append(Document& document, std::vector<Section> sections, Section::Place place = Section::Place::body) {
  for (Section& section : sections) document.emplace_back(std::move(section)).place = place;
}

Section next_steps(const Report& report) {
  Section section{.title = tr("Next steps")};
  const auto is_a_vendor_s = [](const Fault& fault) {
    return fault.party != Party::site && fault.verdict != Verdict::pass;
  };
  if (std::ranges::any_of(report.faults, is_a_vendor_s)) {
    section.bullets.push_back(
        {tr("Send each vendor its letter. accept puts the letters beside this report, and analyze --letter "
            "writes them")});
  }
  if (report.depth.kind == Depth::Kind::quick) {
    section.bullets.push_back({tr("This was a quick test. Run accept --full before you sign")});
  } else if (report.verdict == Verdict::pass) {
    section.bullets.push_back(
        {report.speed_judged
             ? tr("Check that the scope is all that you are signing for. Then sign the certificate, which "
                  "accept puts beside this report and analyze --certificate writes")
             : tr("Judge the speeds too, with --profile")});
  }
  return section;
}

Section glossary() {
  Section section{.title = tr("Glossary")};
  section.table.columns = {{tr("Term")}, {tr("Meaning")}};
  section.table.rows = {
      {tr("2x8"), tr("A test on two hosts with eight GPUs each.")},
      {name_of(Verdict::incomplete), tr("Not accepted, though not shown to be at fault: a result is missing, "
                                        "or a fault elsewhere lowered it.")},
      {tr("leaf, uplink"), tr("A leaf is a switch that hosts are plugged into. Its uplinks are its cables to "
                              "the switches above.")},
      {tr("algbw"), tr("The size of a collective's data over its time.")},
      {tr("busbw"), tr("algbw scaled by how much each GPU must send, so that it can be compared with a "
                       "link's speed at any number of GPUs.")},
      {tr("rail"), tr("One network port in each node, and the switches that join those ports.")},
      {tr("PXN"), tr("NCCL passing data over NVLink to the GPU that is beside the right rail, and sending it "
                     "from there.")},
      {tr("GPUDirect"),
       tr("The network adapter reading and writing GPU memory itself, with no copy through the host.")},
      {tr("SHARP"), tr("InfiniBand switches adding up the data of an allreduce as it passes through them.")},
      {tr("ceiling"), tr("The most that the links can be expected to carry for a case.")},
      {tr("EVIDENCE"), tr("Measured and correct, with no limit to meet.")}};
  return section;
}

}  // namespace

Document compose_summary(const Report& report) {
  Document document{summary_section(report), fault_list(report), gap_section(report)};
  trim_sections(document);
  return document;
}

Document compose(const Report& report, Detail detail) {
  const bool full = detail == Detail::full;
  Document document = compose_summary(report);
  append(document, {evidence_section(report, detail), host_verdicts(report), finding_section(report, detail),
                    contract_section(report), change_section(report), attempts_section(report),
                    trend_section(report), fabric_section(report), normal_section(report)});
  append(document, node_sections(report, detail));
  append(document, {tuning_section(report), full ? Section{} : collective_matrix(report),
                    result_list(report, detail), jitter_section(report)});
  append(document, rdma_sections(report));
  append(document, training_sections(report));
  append(document, workload_sections(report));
  append(document, {shortfall_section(report, detail)});
  if (full) {
    append(document, {smallest_loss_section(report), comparison_section(report, false),
                      comparison_section(report, true), gpu_section(report)});
  }
  append(document, {input_section(report)});
  trim_sections(document);
  return document;
}

Document compose_handover(const Report& report) {
  using enum Section::Place;
  const FleetFigures figures = figures_by_host(report);
  Document document;
  append(document,
         {summary_section(report), fleet_section(report), fault_table(report), gap_section(report),
          next_steps(report)},
         first_page);
  document[0].remarks.push_back(tr("This report was written on {} by Shakedown {}.", today(), version));
  append(document, {contract_section(report), change_section(report), host_table(report, figures),
                    limit_plots(report, figures), evidence_section(report, Detail::full),
                    attempts_section(report), trend_section(report), fabric_section(report),
                    collective_matrix(report), normal_section(report), tuning_section(report)});
  append(document, training_sections(report));
  append(document, workload_sections(report));
  append(document, {glossary()});
  append(document, {finding_table(report), smallest_loss_section(report)}, appendix);
  append(document, node_sections(report, Detail::full), appendix);
  append(document, {result_list(report, Detail::full), jitter_section(report)}, appendix);
  append(document, rdma_sections(report), appendix);
  append(document,
         {shortfall_section(report, Detail::full), comparison_section(report, false),
          comparison_section(report, true), plot_section(report), environment_section(report),
          gpu_section(report), input_section(report)},
         appendix);
  trim_sections(document);
  return document;
}

}  // namespace shakedown
