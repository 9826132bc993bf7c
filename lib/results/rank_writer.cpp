#include "lib/results/rank_writer.h"

#include <cstring>

#include "lib/core/error.h"

namespace shakedown {
namespace {

template <typename Row>
Json pack_rows(std::span<const Row> rows) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(rows.data());
  return Json::binary(std::vector<std::uint8_t>(first, first + rows.size_bytes()));
}

template <typename Row>
std::vector<Row> unpack_rows(const Json& json) {
  const auto& bytes = json.get_binary();
  std::vector<Row> rows(bytes.size() / sizeof(Row));
  if (!rows.empty()) std::memcpy(static_cast<void*>(rows.data()), bytes.data(), rows.size() * sizeof(Row));
  return rows;
}

}  // namespace

SHAKEDOWN_DEFINE_JSON(Extent, samples, events, heap_bytes)
SHAKEDOWN_DEFINE_JSON(Layout, per_rank, samples_offset, events_offset, heap_offset, token_offset)

void to_json(Json& json, const Entry& value) {
  json["event"] = pack_rows<Event>({&value.event, 1});
  json["details"] = value.details;
  json["samples"] = pack_rows<Sample>(value.samples);
}

void from_json(const Json& json, Entry& value) {
  value.event = unpack_rows<Event>(json.at("event")).at(0);
  value.details = json.at("details");
  value.samples = unpack_rows<Sample>(json.at("samples"));
}

void RankWriter::append(Entry entry) {
  const Extent& room = layout_.per_rank;
  const std::string text = entry.details.is_null() ? "" : to_text(entry.details);
  if (used_.samples + entry.samples.size() > room.samples || used_.events + 1 >= room.events ||
      used_.heap_bytes + text.size() > room.heap_bytes) {
    entry.event.kind = EventKind::overflow;
    put_event(entry.event, room.events - 1);
    file_->sync();
    throw Error("{} has no room left for rank {}; start a new results file", file_->path().string(), rank_);
  }
  for (Sample& sample : entry.samples) {
    sample.rank = static_cast<std::uint32_t>(rank_);
    sample.trial = entry.event.trial;
    sample.checksum = row_checksum(sample);
  }
  entry.event.text_offset = static_cast<std::uint32_t>(used_.heap_bytes);
  entry.event.text_length = static_cast<std::uint32_t>(text.size());
  entry.event.text_checksum = checksum_of(text);

  // The event goes last, so that it never speaks of something that is not there.
  file_->write_at(layout_.heap_offset + rank_ * room.heap_bytes + used_.heap_bytes,
                  std::as_bytes(std::span(text)));
  file_->write_at(layout_.samples_offset + (rank_ * room.samples + used_.samples) * sizeof(Sample),
                  std::as_bytes(std::span(entry.samples)));
  const bool eventful = entry.event.kind != EventKind::not_run;
  if (eventful) put_event(entry.event, used_.events);
  used_ = {used_.samples + entry.samples.size(), used_.events + (eventful ? 1 : 0),
           used_.heap_bytes + text.size()};
}

void RankWriter::put_event(Event event, std::uint64_t slot) const {
  event.rank = static_cast<std::uint32_t>(rank_);
  event.checksum = row_checksum(event);
  file_->write_at(layout_.events_offset + (rank_ * layout_.per_rank.events + slot) * sizeof(Event),
                  std::as_bytes(std::span(&event, 1)));
}

void write_launch_token(const File& file, const Layout& layout, std::uint64_t token) {
  file.write_at(layout.token_offset, std::as_bytes(std::span(&token, 1)));
  file.sync();
}

bool holds_launch_token(const File& file, const Layout& layout, std::uint64_t token) {
  std::array<char, sizeof token> bytes{};
  return file.read_at(layout.token_offset, bytes) == bytes.size() &&
         std::bit_cast<std::uint64_t>(bytes) == token;
}

}  // namespace shakedown
