// The C interface to models.
#include "flashgat/model.h"
#include "host/api/c_support.h"

struct flashgat_model {  // NOLINT(readability-identifier-naming)
  flashgat::Model model;
  std::vector<const char*> class_names;
};

namespace flashgat::c {
namespace {

const Model& model_of(const flashgat_model* model) { return given(model, "model").model; }

/// Calls `use` with the prediction in C++ form.
template <class Use>
void with_prediction(const Model& model, const flashgat_prediction* pointer, const Use& use) {
  const flashgat_prediction& prediction = given(pointer, "prediction");
  std::vector<Rows> attention(prediction.attention != nullptr ? model.attention_heads().size() : 0);
  for (std::size_t layer = 0; layer < attention.size(); ++layer)
    attention[layer] = rows_of(prediction.attention[layer]);
  use(Prediction{edges_of(prediction.edges), const_rows_of(prediction.features), rows_of(prediction.logits),
                 const_rows_of(prediction.edge_features), rows_of(prediction.embeddings), attention});
}

}  // namespace

extern "C" {

flashgat_status flashgat_model_load(flashgat_context* context, const char* path, int32_t precision,
                                    flashgat_model** model) {
  return guard([&] {
    given(model, "model") = nullptr;
    auto loaded = std::make_unique<flashgat_model>(
        flashgat_model{Model::load(context_of(context), &given(path, "path"), precision_of(precision))});
    for (const std::string& name : loaded->model.class_names()) loaded->class_names.push_back(name.c_str());
    *model = loaded.release();
  });
}

void flashgat_model_destroy(flashgat_model* model) { delete model; }

flashgat_status flashgat_model_describe(const flashgat_model* model, flashgat_model_info* info) {
  return guard([&] {
    const Model& loaded = model_of(model);
    given(info, "info") = {loaded.num_features(),
                           loaded.num_edge_features(),
                           loaded.num_outputs(),
                           loaded.embedding_width(),
                           loaded.adds_self_loops() ? 1 : 0,
                           static_cast<int32_t>(loaded.attention_heads().size()),
                           loaded.attention_heads().data(),
                           model->class_names.empty() ? nullptr : model->class_names.data()};
  });
}

flashgat_status flashgat_model_workspace_bytes(flashgat_context* context, const flashgat_model* model,
                                               int64_t max_nodes, int64_t max_edges, size_t* bytes) {
  return guard(
      [&] { given(bytes, "bytes") = model_of(model).workspace_bytes(context_of(context), max_nodes, max_edges); });
}

flashgat_status flashgat_predict_needs(flashgat_context* context, const flashgat_model* model,
                                       const flashgat_prediction* prediction, flashgat_memory_needs* needs) {
  return guard([&] {
    with_prediction(model_of(model), prediction, [&](const Prediction& converted) {
      given(needs, "needs") = {model->model.workspace_bytes(context_of(context), converted), 0};
    });
  });
}

flashgat_status flashgat_predict(flashgat_context* context, const flashgat_model* model,
                                 const flashgat_prediction* prediction) {
  return guard([&] {
    with_prediction(model_of(model), prediction,
                    [&](const Prediction& converted) { model->model.predict(context_of(context), converted); });
  });
}

}  // extern "C"

}  // namespace flashgat::c
