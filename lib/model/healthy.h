#pragma once

#include <cstdint>

#include "lib/model/ceiling.h"

// What healthy machines reach, as opposed to what the links allow. docs/ceilings.md gives the sources.

namespace shakedown {

/// The bus bandwidth at large sizes; unknown where the links are.
double healthy_busbw(const CollectiveTraits& traits, const Shape& shape, const NodeLinks& links);

/// The most of it that the links between a node's GPUs allow, on any network; unknown over PCIe.
double healthy_inside(const CollectiveTraits& traits, const Shape& shape, NodeLinks links);

/// The time that a ring's steps take whatever the size. 0 for other collectives, and on one or two nodes,
/// where nearly every step is over NVLink.
double ring_latency_us(const CollectiveTraits& traits, const Shape& shape);

/// The same for the quickest algorithm that NCCL may choose. An allreduce that is not held to a `ring` takes
/// a tree.
double least_latency_us(const CollectiveTraits& traits, const Shape& shape, bool ring);
/// What is left of `busbw_gb_s` at one size, when each operation takes `latency_us` longer.
double with_latency(double busbw_gb_s, const CollectiveTraits& traits, const Shape& shape,
                    std::uint64_t bytes, double latency_us);

/// The least power of two at which bandwidth takes 3/4 of the time on 400G rails, so a slow fabric shows.
std::uint64_t telling_size(const CollectiveTraits& traits, const Shape& shape);

}  // namespace shakedown
