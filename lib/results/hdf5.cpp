#include "lib/results/hdf5.h"

#include <initializer_list>

#include "lib/core/error.h"
#include "lib/core/units.h"
#include "lib/results/records.h"

namespace shakedown::h5 {
namespace {

[[noreturn]] void throw_last_error(std::string_view action) {
  std::string cause;
  const auto keep_innermost = [](unsigned depth, const H5E_error2_t* error, void* text) -> herr_t {
    if (depth == 0 && error->desc != nullptr) *static_cast<std::string*>(text) = error->desc;
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  // A failed system call is buried in a long line of buffer addresses.
  constexpr std::string_view marker = "error message = '";
  if (const std::size_t at = cause.find(marker); at != std::string::npos) {
    cause.erase(0, at + marker.size());
    cause = cause.substr(0, cause.find('\''));
  }
  throw Error("cannot {}: {}", Message::stored(std::string(action)), cause);
}

template <typename Value>
Handle enum_type(hid_t base, std::initializer_list<const char*> names) {
  Handle type(H5Tenum_create(base), "make a type");
  Value value = 0;
  for (const char* name : names) {
    check(H5Tenum_insert(type, name, &value), "make a type");
    ++value;
  }
  return type;
}

struct Field {
  const char* name;
  std::size_t offset;
  hid_t type;
};

template <typename Row>
Handle row_type(std::initializer_list<Field> fields) {
  Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Row)), "make a type");
  const std::size_t trial = offsetof(Row, trial);
  const std::initializer_list<Field> shared = {
      {"checksum", offsetof(Row, checksum), H5T_STD_U32LE},
      {"rank", offsetof(Row, rank), H5T_STD_U32LE},
      {"case", trial + offsetof(TrialKey, case_index), H5T_STD_U32LE},
      {"round", trial + offsetof(TrialKey, round), H5T_STD_U32LE},
      {"group", trial + offsetof(TrialKey, group), H5T_STD_U32LE},
      {"attempt", trial + offsetof(TrialKey, attempt), H5T_STD_U32LE},
      {"unix_time", offsetof(Row, unix_time), H5T_IEEE_F64LE},
  };
  std::vector<Field> all(shared);
  all.insert(all.end(), fields);
  std::ranges::sort(all, [](const Field& a, const Field& b) { return a.offset < b.offset; });
  for (const Field& field : all) check(H5Tinsert(type, field.name, field.offset, field.type), "make a type");
  return type;
}

}  // namespace

Handle::Handle(hid_t id, std::string_view action) : id_(id) {
  if (id < 0) throw_last_error(action);
}

Handle::~Handle() {
  if (id_ >= 0) H5Idec_ref(id_);
}

void check(herr_t status, std::string_view action) {
  if (status < 0) throw_last_error(action);
}

Handle file_access() {
  // HDF5's exit handler crashes on a file whose close failed, as on a full disk.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS), "start HDF5");
  check(H5Pset_file_locking(access, false, true), "start HDF5");
  return access;
}

Handle open_to_read(const Path& path) {
  const Handle access = file_access();
  // Texts are small and far apart, so reading ahead around them would only cost time.
  check(H5Pset_sieve_buf_size(access, 0), "start HDF5");
  return {H5Fopen(path.c_str(), H5F_ACC_RDONLY, access), stored_text("open it")};
}

std::uint64_t plain_chunk_width(hid_t dataset, hid_t row_type) {
  const Handle properties(H5Dget_create_plist(dataset), "read it");
  std::array<hsize_t, 2> chunk{};
  const bool is_plain = H5Pget_layout(properties) == H5D_CHUNKED && H5Pget_nfilters(properties) == 0 &&
                        H5Pget_chunk(properties, 2, chunk.data()) == 2 && chunk[0] == 1 &&
                        chunk[1] * H5Tget_size(row_type) <= mib &&
                        H5Tequal(Handle(H5Dget_type(dataset), "read it"), row_type) > 0;
  // A chunk that is not found counts as never written, so damage to the index must show here.
  hsize_t count = 0;
  if (is_plain)
    check(H5Dget_num_chunks(dataset, Handle(H5Dget_space(dataset), "read it"), &count), "read it");
  return is_plain ? chunk[1] : 0;
}

void read_chunk(hid_t dataset, std::array<hsize_t, 2> place, std::span<std::byte> bytes) {
  hsize_t stored = 0;
  if (H5Dget_chunk_storage_size(dataset, place.data(), &stored) < 0 || stored == 0) {
    std::ranges::fill(bytes, std::byte{});
    return;
  }
  std::uint32_t filters = 0;
  check(
      stored == bytes.size() ? H5Dread_chunk(dataset, H5P_DEFAULT, place.data(), &filters, bytes.data()) : -1,
      "read it");
}

Handle sample_type() {
  const Handle status = enum_type<std::uint16_t>(H5T_STD_U16LE, {"not_run", "correct", "wrong", "unchecked"});
  return row_type<Sample>({
      {"status", offsetof(Sample, status), status},
      {"series", offsetof(Sample, series), H5T_STD_U16LE},
      {"point", offsetof(Sample, point), H5T_STD_U32LE},
      {"bytes", offsetof(Sample, bytes), H5T_STD_U64LE},
      {"count", offsetof(Sample, count), H5T_STD_U64LE},
      {"iterations", offsetof(Sample, iterations), H5T_STD_U64LE},
      {"wrong", offsetof(Sample, wrong), H5T_STD_U64LE},
      {"time_us", offsetof(Sample, time_us), H5T_IEEE_F64LE},
      {"it_per_s", offsetof(Sample, it_per_s), H5T_IEEE_F64LE},
      {"algbw_gb_s", offsetof(Sample, algbw_gb_s), H5T_IEEE_F64LE},
      {"busbw_gb_s", offsetof(Sample, busbw_gb_s), H5T_IEEE_F64LE},
      {"spread", offsetof(Sample, spread), H5T_IEEE_F64LE},
      {"value", offsetof(Sample, value), H5T_IEEE_F64LE},
      {"device", offsetof(Sample, device), H5T_STD_I32LE},
      {"peer", offsetof(Sample, peer), H5T_STD_I32LE},
  });
}

Handle event_type() {
  const Handle kind = enum_type<std::uint32_t>(
      H5T_STD_U32LE, {"not_run", "started", "completed", "error", "crashed", "frozen", "timed_out",
                      "cancelled", "lost", "overflow", "run_ended"});
  return row_type<Event>({
      {"kind", offsetof(Event, kind), kind},
      {"members", offsetof(Event, members), H5T_STD_U32LE},
      {"progress", offsetof(Event, progress), H5T_STD_U64LE},
      {"text_offset", offsetof(Event, text_offset), H5T_STD_U32LE},
      {"text_length", offsetof(Event, text_length), H5T_STD_U32LE},
      {"text_checksum", offsetof(Event, text_checksum), H5T_STD_U32LE},
      {"subject", offsetof(Event, subject), H5T_STD_I32LE},
  });
}

Handle string_type(std::size_t length) {
  Handle type(H5Tcopy(H5T_C_S1), "make a type");
  check(H5Tset_size(type, length), "make a type");
  check(H5Tset_strpad(type, H5T_STR_NULLPAD), "make a type");
  check(H5Tset_cset(type, H5T_CSET_UTF8), "make a type");
  return type;
}

}  // namespace shakedown::h5
