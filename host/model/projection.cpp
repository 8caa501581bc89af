#include "host/model/projection.h"

namespace flashgat {
namespace {

/// With a mask for each head there is a copy of the input for each, and the product is a batch over the heads.
class DenseProjection final : public Projection {
 public:
  DenseProjection(Context context, const Spec& spec, const float* rows, float* row_gradients)
      : context_(context), spec_(spec), rows_(rows), row_gradients_(row_gradients) {}

  /// For rows that have not been through dropout yet.
  DenseProjection(Context context, const Spec& spec, const DenseInput& input)
      : DenseProjection(context, spec, input.rows.data(), nullptr) {
    if (!spec.dropout.draws.enabled()) return;
    dropped_ = context.backend.zeros<float>(input.rows.size() * spec.dropout.masks);
    input_dropout_ = {spec.num_rows, spec.input_shape, spec.dropout, rows_, dropped_.data()};
    rows_ = dropped_.data();
  }

  void forward(float* projected, const Scoring& scoring) override {
    if (input_dropout_.output != nullptr) context_.backend.drop_input(input_dropout_);
    context_.blas.multiply(
        {spec_.num_rows, outputs(), inputs(), batch(), by_mask(rows_), by_head(spec_.weight), by_head(projected)});
    context_.backend.score(scoring);
  }

  void backward(const float* projected_gradients) override {
    context_.blas.multiply({inputs(), outputs(), spec_.num_rows, batch(), by_mask(rows_).transpose(),
                            by_head(projected_gradients), by_head(spec_.weight_gradient)});
    if (row_gradients_ == nullptr) return;
    context_.blas.multiply({spec_.num_rows, inputs(), outputs(), batch(), by_head(projected_gradients),
                            by_head(spec_.weight).transpose(), by_mask(row_gradients_)});
  }

 private:
  int batch() const { return spec_.dropout.masks; }
  int inputs() const { return spec_.input_shape.width(); }
  int outputs() const { return spec_.shape.width() / batch(); }

  template <class T>
  MatrixView<T> by_mask(T* rows) const {
    return {rows, batch() * inputs(), inputs()};
  }
  template <class T>
  MatrixView<T> by_head(T* rows) const {
    return {rows, spec_.shape.width(), outputs()};
  }

  Context context_;
  Spec spec_;
  const float* rows_;
  float* row_gradients_;
  Buffer<float> dropped_;
  InputDropout input_dropout_;
};

/// Dropout draws on the non-zeros alone.
class SparseProjection final : public Projection {
 public:
  SparseProjection(Backend& backend, const Spec& spec, const SparseInput& input)
      : backend_(backend), spec_(spec), input_(input) {
    const Dropout& dropout = spec.dropout.draws;
    if (!dropout.enabled()) return;
    const int calls = calls_for(spec.dropout.masks);
    kept_ = backend.zeros<std::uint8_t>(input.draw_ids.size() * calls);
    draw_ = {dropout, input.draw_ids.data(), static_cast<int>(input.draw_ids.size()), calls, kept_.data()};
    mask_ = {.kept = kept_.data(), .per_head = kept_.size() != 0 && spec.dropout.masks > 1, .scale = dropout.scale};
  }

  void forward(float* projected, const Scoring& scoring) override {
    if (draw_.num_ids != 0) backend_.draw_mask(draw_);
    backend_.multiply_sparse(
        {input_.matrix.view(), input_.entries.data(), mask_, spec_.shape, spec_.weight, projected, scoring});
  }

  void backward(const float* projected_gradients) override {
    backend_.multiply_sparse({input_.transposed.view(), input_.transposed_entries.data(), mask_, spec_.shape,
                              projected_gradients, spec_.weight_gradient});
  }

 private:
  Backend& backend_;
  Spec spec_;
  const SparseInput& input_;
  Buffer<std::uint8_t> kept_;
  MaskDraw draw_;
  EntryMask mask_;
};

}  // namespace

std::unique_ptr<Projection> project_features(Context context, const Projection::Spec& spec, const Input& input) {
  if (const auto* sparse = std::get_if<SparseInput>(&input)) {
    return std::make_unique<SparseProjection>(context.backend, spec, *sparse);
  }
  return std::make_unique<DenseProjection>(context, spec, std::get<DenseInput>(input));
}

std::unique_ptr<Projection> project_rows(Context context, const Projection::Spec& spec, const float* rows,
                                         float* row_gradients) {
  return std::make_unique<DenseProjection>(context, spec, rows, row_gradients);
}

}  // namespace flashgat
