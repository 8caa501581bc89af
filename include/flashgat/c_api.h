/* The C interface: the attention operator and the loaded model. Each struct and function means what its C++ namesake
 * does. Start a struct from zeros; only an attention call's slope has another default. Nothing throws. */
#ifndef FLASHGAT_C_API_H
#define FLASHGAT_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming) */

typedef enum {
  FLASHGAT_OK = 0,
  FLASHGAT_ERROR = 1, /* A bad argument or file, or a failure of CUDA. */
  FLASHGAT_BAD_INDEX = 2,
  FLASHGAT_OUT_OF_MEMORY = 3,
  FLASHGAT_INTERNAL_ERROR = 4
} flashgat_status;

enum { FLASHGAT_CPU = 0, FLASHGAT_CUDA = 1 };
enum { FLASHGAT_FLOAT32 = 0, FLASHGAT_BFLOAT16 = 1, FLASHGAT_FLOAT16 = 2 };
enum { FLASHGAT_INT32 = 0, FLASHGAT_INT64 = 1 };
enum {
  FLASHGAT_FILL_MEAN = 0,
  FLASHGAT_FILL_SUM = 1,
  FLASHGAT_FILL_MIN = 2,
  FLASHGAT_FILL_MAX = 3,
  FLASHGAT_FILL_PRODUCT = 4,
  FLASHGAT_FILL_CONSTANT = 5
};

/* The message of this thread's latest failure, valid until its next one. */
const char* flashgat_last_error(void);

/* Contexts. */

typedef struct flashgat_context flashgat_context;

typedef struct {
  int32_t device;
  const int32_t* device_index; /* Null for the current CUDA device. */
  void* stream;
  int32_t threads;
  void* user; /* Passed to the three optional functions below. */
  void* (*allocate)(void* user, size_t bytes);
  void (*release)(void* user, void* block);
  void (*parallel_for)(void* user, int32_t count, void (*body)(void* work, int32_t index), void* work);
} flashgat_context_options;

typedef struct {
  size_t workspace;
  size_t kept;
} flashgat_memory_needs;

/* Null options give the CPU. */
flashgat_status flashgat_context_create(const flashgat_context_options* options, flashgat_context** context);
void flashgat_context_destroy(flashgat_context* context);
flashgat_status flashgat_context_set_stream(flashgat_context* context, void* stream);
flashgat_status flashgat_context_set_workspace(flashgat_context* context, void* workspace, size_t bytes);
flashgat_status flashgat_context_check(flashgat_context* context);

/* Views. A stride counts elements, and 0 stands for adjacent rows or indices. */

typedef struct {
  const void* data; /* Written to where the rows are a result. */
  int64_t stride;
  int32_t precision;
} flashgat_rows;

typedef struct {
  const void* data;
  int32_t type;
  int32_t stride;
} flashgat_indices;

/* Graphs. */

typedef struct {
  flashgat_indices sources;
  flashgat_indices targets;
  flashgat_indices offsets;
  int64_t num_edges;
  int64_t num_nodes;
  int32_t bipartite; /* Whether num_targets counts. */
  int64_t num_targets;
  const int32_t* live_edges;
  const int32_t* live_nodes;
  const int32_t* live_targets;
  int32_t* status;
} flashgat_edges;

/* The caller sets the first five fields and owns the memory. Planning sets the counts. */
typedef struct {
  int32_t self_loops;
  int32_t backward;
  int32_t without_edge_ids;
  void* memory;
  size_t bytes;
  int64_t num_sources;
  int64_t num_targets;
  int64_t num_edges;
} flashgat_graph;

flashgat_status flashgat_plan_needs(flashgat_context* context, const flashgat_edges* edges, const flashgat_graph* graph,
                                    flashgat_memory_needs* needs);
flashgat_status flashgat_plan(flashgat_context* context, const flashgat_edges* edges, flashgat_graph* graph);

/* The attention operator. */

typedef struct {
  flashgat_rows values, targets, vector;
  flashgat_rows source_vector, target_vector, source_bias, target_bias, source_scores, target_scores;
  flashgat_rows edge_features, loop_features, edge_weight, edge_vector;
  flashgat_rows residual, bias;
} flashgat_attention_operands;

typedef struct {
  int32_t heads;
  int32_t channels;
  flashgat_attention_operands inputs;
  flashgat_rows output;
  flashgat_rows weights;
  float slope; /* PyG's default is 0.2. */
  int32_t average_heads;
  int32_t edge_width;
  int32_t fill;
  float fill_value;
  float dropout;
  uint64_t seed;
  const uint64_t* seed_offset;
  int32_t training;
  void* saved;
  size_t saved_bytes;
} flashgat_attention_call;

typedef struct {
  flashgat_rows output;
  flashgat_rows weights;
  flashgat_attention_operands inputs;
} flashgat_attention_gradients;

/* Of the forward pass where `gradients` is null, and otherwise of the backward one. */
flashgat_status flashgat_attend_needs(flashgat_context* context, const flashgat_graph* graph,
                                      const flashgat_attention_call* call,
                                      const flashgat_attention_gradients* gradients, flashgat_memory_needs* needs);
flashgat_status flashgat_attend(flashgat_context* context, const flashgat_graph* graph,
                                const flashgat_attention_call* call);
flashgat_status flashgat_attend_backward(flashgat_context* context, const flashgat_graph* graph,
                                         const flashgat_attention_call* call,
                                         const flashgat_attention_gradients* gradients);

/* Models. These are in the library flashgat::model. */

typedef struct flashgat_model flashgat_model;

/* The arrays last as long as the model. */
typedef struct {
  int32_t num_features;
  int32_t num_edge_features;
  int32_t num_outputs;
  int32_t embedding_width;
  int32_t adds_self_loops;
  int32_t num_attention_layers;
  const int32_t* attention_heads;
  const char* const* class_names; /* One for each output, or null. */
} flashgat_model_info;

typedef struct {
  flashgat_edges edges;
  flashgat_rows features;
  flashgat_rows logits;
  flashgat_rows edge_features;
  flashgat_rows embeddings;
  const flashgat_rows* attention; /* Null, or one for each attention layer. */
} flashgat_prediction;

flashgat_status flashgat_model_load(flashgat_context* context, const char* path, int32_t precision,
                                    flashgat_model** model);
void flashgat_model_destroy(flashgat_model* model);
flashgat_status flashgat_model_describe(const flashgat_model* model, flashgat_model_info* info);
flashgat_status flashgat_model_workspace_bytes(flashgat_context* context, const flashgat_model* model,
                                               int64_t max_nodes, int64_t max_edges, size_t* bytes);
flashgat_status flashgat_predict_needs(flashgat_context* context, const flashgat_model* model,
                                       const flashgat_prediction* prediction, flashgat_memory_needs* needs);
flashgat_status flashgat_predict(flashgat_context* context, const flashgat_model* model,
                                 const flashgat_prediction* prediction);

/* NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming) */

#ifdef __cplusplus
}
#endif

#endif
