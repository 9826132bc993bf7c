#include "bench/collectives/checked_operation.h"

namespace shakedown {

CheckedOperation::CheckedOperation(CollectiveBackend& backend, const CollectiveTraits& traits, DataType type,
                                   std::uint64_t requested_bytes, const Membership& own, Buffers buffers,
                                   bool in_place)
    : backend_(backend),
      geometry_(geometry_of(traits, type, requested_bytes, own.members)),
      expected_(expectation_of(traits, type, geometry_, own.position, own.members, own.seed)) {
  const std::uint64_t block_bytes = geometry_.count * bytes_of(type);
  if (in_place) buffers = in_place_within(buffers.receive, traits, block_bytes, own.position);
  routes_ = routes_of(traits, block_bytes, own.position, own.members, in_place);
  operation_ = {&traits, type, geometry_.count, buffers.send, buffers.receive, in_place, routes_};
}

void CheckedOperation::prepare() const {
  // In place the input overwrites some or all of the spoilt output, so it is written second.
  spoil_output();
  backend_.write(expected_.input, operation_.send, false);
  for (const Route& route : routes_) {
    if (!traits().uneven || !route.sends) continue;
    Pattern part = expected_.output;
    part.source = static_cast<std::uint32_t>(route.peer);
    part.first = route.offset / bytes_of(part.type);
    part.length = route.bytes / bytes_of(part.type);
    backend_.write(part, operation_.send + route.offset, false);
  }
  backend_.wait();
}

void CheckedOperation::enqueue(std::uint64_t shift_bytes) const {
  Operation shifted = operation_;
  shifted.send += shift_bytes;
  shifted.receive += shift_bytes;
  backend_.enqueue(shifted);
}

}  // namespace shakedown
