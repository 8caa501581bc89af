/* The made-up events that both pipelines score, and what they make of the logits. */
#pragma once

#ifdef __CUDACC__
#define EVENT_FUNCTION __host__ __device__ inline
#else
#define EVENT_FUNCTION static inline
#endif

enum { kNumEvents = 4, kMaxNodes = 50000, kDegree = 3, kMaxEdges = kMaxNodes * kDegree };

EVENT_FUNCTION int nodes_in_event(int event) { return event == 3 ? kMaxNodes : event == 2 ? 1000 : event; }

/* Writes one node's features and its outgoing edges. */
EVENT_FUNCTION void make_node(int node, int num_nodes, int num_features, float* features, int* sources, int* targets) {
  for (int i = 0; i < num_features; ++i) features[node * num_features + i] = (float)((node * 7 + i * 13) % 17 - 8) / 8;
  for (int i = 0; i < kDegree; ++i) {
    sources[node * kDegree + i] = node;
    targets[node * kDegree + i] = (node * (i + 2) + i + 1) % num_nodes;
  }
}

EVENT_FUNCTION float best_logit(const float* logits, int node, int num_outputs) {
  float best = logits[node * num_outputs];
  for (int i = 1; i < num_outputs; ++i)
    best = logits[node * num_outputs + i] > best ? logits[node * num_outputs + i] : best;
  return best;
}
