#include "lib/results/rank_writer.h"

#include <cstring>

#include "lib/core/error.h"

namespace shakedown {
namespace {

void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes > 0) std::memcpy(to, from, bytes);
}

}  // namespace

std::vector<std::uint8_t> rows_of(const Entry& entry) {
  std::vector<std::uint8_t> rows(sizeof(Event) + entry.samples.size() * sizeof(Sample));
  copy_bytes(rows.data(), &entry.event, sizeof(Event));
  copy_bytes(rows.data() + sizeof(Event), entry.samples.data(), rows.size() - sizeof(Event));
  return rows;
}

Entry entry_from(std::span<const std::uint8_t> rows, Json details) {
  Entry entry{.details = std::move(details)};
  entry.samples.resize((rows.size() - sizeof(Event)) / sizeof(Sample));
  copy_bytes(&entry.event, rows.data(), sizeof(Event));
  copy_bytes(entry.samples.data(), rows.data() + sizeof(Event), entry.samples.size() * sizeof(Sample));
  return entry;
}

SHAKEDOWN_DEFINE_JSON(Extent, samples, events, heap_bytes)
SHAKEDOWN_DEFINE_JSON(Layout, per_rank, samples_offset, events_offset, heap_offset, token_offset)

void to_json(Json& json, const Entry& value) {
  json = Json::array({Json::binary(rows_of(value)), value.details});
}
void from_json(const Json& json, Entry& value) { value = entry_from(json.at(0).get_binary(), json.at(1)); }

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
