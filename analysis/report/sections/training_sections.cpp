#include "analysis/judge/sweeps.h"
#include "analysis/report/sections.h"

namespace shakedown {

namespace {

std::string format_count(double value) { return std::isfinite(value) ? fmt::format("{:.3g}", value) : "-"; }
std::string format_whole(double value) { return std::isfinite(value) ? fmt::format("{:.0f}", value) : "-"; }
std::string format_bytes(double bytes) {
  return bytes >= 0 ? format_size(static_cast<std::uint64_t>(bytes)) : "-";
}

std::string range_of(const std::vector<double>& values) {
  if (values.empty()) return "-";
  const auto [least, most] = std::ranges::minmax_element(values);
  return format_figure(*least) +
         (format_figure(*least) == format_figure(*most) ? "" : "-" + format_figure(*most));
}

Section concurrency_section(const Report& report) {
  Section section{.title = tr("Concurrent training")};
  section.table = table_of({tr("Where")},
                           {tr("Processes"), tr("Completed"), tr("Cores each"), tr("Total it/s"), tr("Mean"),
                            tr("Range"), tr("Scale"), tr("GPU use"), tr("Memory")},
                           {tr("Status")});
  for (const GpuSweep& sweep : gpu_sweeps(report.results, Role::concurrency)) {
    for (const SweepStep& step : sweep.steps) {
      const auto figure = [&](const char* key) { return step.group->figures.number(key); };

      const bool sound = step.group->health == Health::sound;
      section.table.rows.push_back(
          {sweep.name, step.result->measurement->label, format_whole(figure("completed")),
           format_count(figure("cores_per_process")), format_figure(step.value),
           format_figure(figure("mean_it_per_s")),
           range_of(step.group->figures.numbers("per_process_it_per_s")),
           format_ratio(sound ? step.value / sweep.single() : unknown),
           format_percent(figure("gpu_utilization_percent") / 100), format_bytes(figure("memory_used_bytes")),
           step.group->health == Health::failed ? "CRASHED"
           : step.status == Status::evidence    ? "OK"
                                                : name_of(step.status)});
    }
  }
  return section;
}

Section batch_section(const Report& report) {
  Section section{.title = tr("Batch sizes")};
  section.table =
      table_of({tr("Where")},
               {tr("Batch"), tr("Epochs"), tr("Updates"), tr("Seconds"), tr("it/s"), tr("Buffer samples/s"),
                tr("Processed samples/s"), tr("Peak memory"), tr("Final loss")},
               {tr("Status")});
  for (const GpuSweep& sweep : gpu_sweeps(report.results, Role::batch)) {
    for (const SweepStep& step : sweep.steps) {
      const auto figure = [&](const char* key) { return step.group->figures.number(key); };
      section.table.rows.push_back({sweep.name, format_whole(figure("batch_size")),
                                    format_whole(figure("epochs")), format_whole(figure("updates")),
                                    format_figure(figure("seconds")), format_figure(figure("it_per_s")),
                                    format_whole(figure("buffer_samples_per_s")), format_whole(step.value),
                                    format_bytes(figure("peak_memory_bytes")),
                                    format_figure(figure("final_loss")), name_of(step.status)});
    }
  }
  return section;
}

Section parallel_section(const Report& report) {
  Section section{.title = tr("Data-parallel training")};
  section.table = table_of({tr("Shape")},
                           {tr("Samples/s"), tr("Efficiency"), tr("it/s"), tr("TFLOPS each"),
                            tr("Compute ms"), tr("Exposed ms"), tr("Jitter %"), tr("Final loss")},
                           {tr("Status")});
  for (const Result& result : report.results) {
    if (!result.measurement->test.is(Role::parallel)) continue;
    const auto over_ranks = [&](const char* key) {
      std::vector<double> values;
      for (const Figures& rank : result.group->figures.list("ranks")) values.push_back(rank.number(key));
      std::erase_if(values, [](double value) { return std::isnan(value); });
      return range_of(values);
    };
    section.table.rows.push_back({result.measurement->shape.name(), format_whole(result.value),
                                  format_percent(result.efficiency), over_ranks("it_per_s"),
                                  over_ranks("training_tflops"), over_ranks("compute_ms"),
                                  over_ranks("exposed_ms"), over_ranks("training_jitter"),
                                  over_ranks("final_loss"), name_of(result.status)});
    section.remarks = {tr(
        "Ranges are over the ranks. Efficiency is the rate of one rank against that in the smallest shape.")};
  }
  return section;
}

}  // namespace

std::vector<Section> training_sections(const Report& report) {
  return {concurrency_section(report), batch_section(report), parallel_section(report)};
}

}  // namespace shakedown
