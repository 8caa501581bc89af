// Every tuning number of the CUDA kernels.
#pragma once

namespace flashgat::cuda {

inline constexpr int kWarpSize = 32;

/// Threads in a block of a kernel that gathers over a sparse matrix. Small blocks spread a small graph widely.
inline constexpr int kGatherBlock = 128;
/// Such blocks that must fit on a multiprocessor. Left to itself, ptxas spills registers to fit more.
inline constexpr int kMinGatherBlocks = 5;
/// The same for edgewise attention, which holds more for each edge.
inline constexpr int kMinEdgewiseBlocks = 3;
/// Row loads that a lane issues before it uses the first.
inline constexpr int kLoadsInFlight = 4;

/// Threads in a block of any other kernel.
inline constexpr int kBlock = 256;
/// Most blocks in a kernel that sums over rows; the last one to finish adds up this many partial sums.
inline constexpr int kMaxSumBlocks = 1024;
/// Most blocks in a kernel that copies or updates the parameters.
inline constexpr int kMaxStreamingBlocks = 2048;

/// A small graph is as slow as its longest task, and a large one pays memory for every split. So the task length
/// grows with the graph, within these bounds, to give about kTargetChunks full tasks.
inline constexpr int kMinChunk = 32;
inline constexpr int kMaxChunk = 2048;
inline constexpr int kTargetChunks = 16384;
/// Each chunk of a split row costs the traffic of six edges, so rows near the mean length stay whole, up to this.
inline constexpr int kMaxTypicalRow = 128;

/// Epochs queued between two reads of the stop flag.
inline constexpr int kReplaysPerBatch = 50;
/// Streams that independent trainings are spread over. CUDA has 8 hardware queues by default.
inline constexpr int kConcurrentStreams = 8;

}  // namespace flashgat::cuda
