#include "bench/collectives/expectation.h"

namespace shakedown {

Expectation expectation_of(Collective collective, DataType type, const Geometry& geometry, int rank,
                           int ranks, std::uint64_t seed) {
  const auto me = static_cast<std::uint32_t>(rank);
  const auto n = static_cast<std::uint32_t>(ranks);
  Pattern input{Pattern::Kind::moved, type, scramble(seed), n, me, 1, 0, geometry.send};
  Pattern output = input;
  output.source = 0;
  output.length = geometry.count;
  if (collective == Collective::allreduce || collective == Collective::reducescatter) {
    input.kind = Pattern::Kind::contribution;
    output.kind = Pattern::Kind::sum;
  }
  if (collective == Collective::alltoall || collective == Collective::allgather) output.blocks = n;
  if (collective == Collective::alltoall || collective == Collective::reducescatter) {
    output.first = me * geometry.count;
  }
  if (collective == Collective::sendrecv) output.source = (me + n - 1) % n;
  return {input, output};
}

}  // namespace shakedown
