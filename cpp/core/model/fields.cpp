#include "core/model/fields.hpp"

#include <cstring>

#include "core/machine/memory.hpp"

namespace fisherlda {
namespace {

// The first of a map's "parameters".
enum MapCode { kRbfCode = 1, kPolynomialKernelCode, kSplinesCode, kMonomialsCode };

constexpr const char* kStatisticsMisfit = "The statistics' arrays do not fit together.";
constexpr const char* kInvalidMap = "The feature map is not valid.";

Matrix as_rows(const Standardisation& s) {
  Matrix rows(2, s.centre.size());
  rows.row(0) = s.centre;
  rows.row(1) = s.scale;
  return rows;
}

Standardisation standardisation_from(const Matrix& rows) {
  require(rows.rows() == 2, kInvalidMap);
  return {rows.row(0), rows.row(1)};
}

void add_map(Fields& f, const MapDefinition& map) {
  const auto add_parameters = [&](MapCode code, double gamma, int degree, double coef0) {
    Matrix row(1, 4);
    row << double(code), gamma, degree, coef0;
    f.own("parameters", std::move(row));
  };
  if (const auto* const k = std::get_if<KernelDefinition>(&map)) {
    const auto& [shape, gamma, degree, coef0] = k->kernel;
    add_parameters(shape == Kernel::Shape::rbf ? kRbfCode : kPolynomialKernelCode, gamma, degree,
                   coef0);
    f.view("table", k->landmarks);
    if (k->standard) f.own("standard", as_rows(*k->standard));
  } else if (const auto* const s = std::get_if<Splines>(&map)) {
    add_parameters(kSplinesCode, 0, s->degree, 0);
    f.view("table", s->knots);
  } else {
    const auto& m = std::get<MonomialDefinition>(map);
    add_parameters(kMonomialsCode, 0, m.degree, 0);
    f.own("table", as_rows(m.standard));
  }
}

MapDefinition map_from(const Fields& f) {
  const Vector parameters = f.vector("parameters");
  require(parameters.size() == 4 && parameters[2] >= 0 && parameters[2] <= 64, kInvalidMap);
  const double code = parameters[0];
  const int degree = static_cast<int>(parameters[2]);
  if (code == kRbfCode || code == kPolynomialKernelCode) {
    const auto shape = code == kRbfCode ? Kernel::Shape::rbf : Kernel::Shape::polynomial;
    KernelDefinition k{{shape, parameters[1], degree, parameters[3]}, f.matrix("table"), {}};
    if (f.has("standard")) k.standard = standardisation_from(f.matrix("standard"));
    return k;
  }
  require(!f.has("standard") && (code == kSplinesCode || code == kMonomialsCode), kInvalidMap);
  if (code == kSplinesCode) return Splines{f.matrix("table"), degree};
  return MonomialDefinition{standardisation_from(f.matrix("table")), degree};
}

void add_forms(Fields& f, const Matrix& means, const InverseCovariances& inverses) {
  f.view("means", means);
  f.view("factors", inverses.factors);
  if (inverses.diagonals) f.view("precisions", *inverses.diagonals);
}

InverseCovariances inverses_from(const Fields& f) {
  InverseCovariances inverses{f.matrix("factors"), {}};
  if (f.has("precisions")) inverses.diagonals = f.matrix("precisions");
  return inverses;
}

void add_metric(Fields& f, const Metric& metric) {
  if (const std::optional<PooledMetric>& p = metric.pooled) {
    add_forms(f, p->means, p->inverse);
    f.view("floors", p->flat_axes);
    f.view("pulls", p->solved_means);
  }
  f.view("scales", metric.scales);
  f.view("null_weights", metric.null.weights);
  f.view("null_axes", metric.null.axes);
}

Metric metric_from(const Fields& f, bool pooled) {
  Metric metric{f.vector("scales"), {}, {f.vector("null_weights"), f.matrix("null_axes")}};
  if (pooled)
    metric.pooled = {f.matrix("means"), inverses_from(f), f.matrix("floors"), f.matrix("pulls")};
  return metric;
}

Index count_from(const Fields& f, const char* tag, Index absent) {
  const double number = f.number(tag, double(absent));
  require(std::abs(number) < 0x1p53, "A stored number is not valid.");
  return Index(number);
}

// Statistics as version 1 stored them. Their weights were frequencies, whole or not, and so they
// stay.
Statistics first_version_statistics(const Fields& f) {
  const Vector parameters = f.vector("parameters"), owners = f.vector("owners");
  require(parameters.size() == 3, kStatisticsMisfit);
  Statistics s;
  s.rows = parameters[0];
  s.per_class = parameters[1] != 0;
  if (!f.has("counts")) return s;
  s.counts = f.vector("counts");
  s.means = f.matrix("means");
  s.sizes.kish = s.sizes.hill = (s.counts.array() > 0).select(s.counts.cwiseMax(1.0), 0.0);
  const Index d = s.features(), count = s.per_class ? s.classes() : 1;
  const Matrix numbers = f.has("factors") ? f.matrix("factors") : Matrix(0, d);
  const bool factored = parameters[2] != 0;
  require(factored ? !s.per_class || owners.size() == numbers.rows() : numbers.rows() == count * d,
          kStatisticsMisfit);
  std::vector<Indices> members(count);
  for (Index r = 0; r < numbers.rows(); ++r) {
    const double owner = !s.per_class ? 0 : factored ? owners[r] : double(r / d);
    require(owner >= 0 && owner < double(count), kStatisticsMisfit);
    members[Index(owner)].push_back(r);
  }
  for (const Indices& rows : members)
    s.scatters.push_back(Scatter::restored(numbers(rows, Eigen::placeholders::all)));
  s.check();
  return s;
}

}  // namespace

void Fields::add(Field field) {
  if (field.rows > 0 && field.cols > 0) fields_.push_back(std::move(field));
}

void Fields::own(const char* tag, Matrix m) {
  const SharedMatrix owner = share(std::move(m));
  add({tag, owner->data(), owner->rows(), owner->cols(), owner});
}

void Fields::own(const char* tag, double number) { own(tag, Matrix::Constant(1, 1, number)); }

const Field* Fields::find(std::string_view tag) const {
  for (const Field& field : fields_) {
    if (field.tag == tag) return &field;
  }
  return nullptr;
}

Matrix Fields::matrix(std::string_view tag) const {
  const Field* const field = find(tag);
  if (!field) return {};
  Matrix m = uninitialized(field->rows, field->cols);
  std::memcpy(m.data(), field->data, m.size() * sizeof(double));
  return m;
}

Vector Fields::vector(std::string_view tag) const {
  const Matrix m = matrix(tag);
  return Eigen::Map<const Vector>(m.data(), m.size());
}

double Fields::number(std::string_view tag, double absent) const {
  const Matrix m = matrix(tag);
  require(m.size() <= 1, "A stored number is not valid.");
  return m.size() ? m(0, 0) : absent;
}

Kind kind_of(const Model& m) {
  return m.map ? Kind::mapped : m.linear() ? Kind::linear : Kind::quadratic;
}

Fields fields_of(const Model& m, bool with_report) {
  Fields f;
  if (m.map) add_map(f, *m.map);
  f.view("centre", m.centre);
  f.view("bias", m.bias);
  if (const LinearScores* const s = m.linear()) {
    f.view(s->on_axes ? "loadings" : "weights", s->weights);
    if (s->common) f.view("common", *s->common);
  } else {
    add_forms(f, m.quadratic()->means, m.quadratic()->inverses);
  }
  if (m.metric) add_metric(f, *m.metric);
  f.view("costs", m.costs.matrix);
  f.view("cost_pairs", m.costs.pairs);
  if (m.axes) {
    const Axes& a = with_report ? *m.axes.all : *m.axes.leading;
    const Index count = with_report ? a.axes.rows() : a.kept;
    f.add({"axes", a.axes.data(), count, a.axes.cols(), {}});
    f.add({"origin", a.origin.data(), 1, count, {}});
  }
  if (!with_report) return f;
  f.view("priors", m.report.priors);
  f.view("mean", m.report.mean);
  f.view("shrinkage", m.report.shrinkage);
  f.own("temperature", m.report.temperature);
  f.view("offsets", m.report.offsets);
  f.view("pooling", m.report.pooling);
  f.own("diagonal", m.report.target == Target::diagonal);
  f.own("rank", double(m.report.rank));
  if (!m.axes) return f;
  f.view("eigenvalues", m.axes.all->eigenvalues);
  f.view("positions", m.axes.all->positions);
  f.own("kept", double(m.axes.all->kept));
  return f;
}

Model model_from(Kind kind, const Fields& f) {
  require(kind != Kind::statistics, "These are statistics, and not a model.");
  Model m;
  if (kind == Kind::mapped) m.map = map_from(f);
  m.centre = f.vector("centre");
  m.bias = f.vector("bias");
  if (kind == Kind::quadratic) {
    m.scores = QuadraticScores{f.matrix("means"), inverses_from(f)};
  } else {
    LinearScores& s = m.scores.emplace<LinearScores>();
    s.on_axes = f.has("loadings");
    s.weights = f.matrix(s.on_axes ? "loadings" : "weights");
    if (f.has("common")) s.common = f.vector("common");
  }
  if (f.has("scales")) m.metric = metric_from(f, kind != Kind::quadratic);
  m.costs = Costs(m.classes(), f.matrix("costs"), f.matrix("cost_pairs"));
  if (f.has("axes")) {
    Axes a{f.matrix("axes"), f.vector("origin"), f.vector("eigenvalues"), f.matrix("positions")};
    a.kept = count_from(f, "kept", a.axes.rows());
    m.axes = Lazy<Axes>::of(std::move(a));
  }
  m.report = {
      f.vector("priors"),       f.vector("mean"),
      f.vector("shrinkage"),    f.number("temperature", 1),
      count_from(f, "rank", 0), f.vector("offsets"),
      f.vector("pooling"),      f.number("diagonal", 0) != 0 ? Target::diagonal : Target::identity};
  m.check();
  return m;
}

// The scatters stand one below another, with "heights" rows each.
Fields fields_of(const Statistics& s, bool with_scatters) {
  Fields f;
  f.view("counts", s.counts);
  f.view("means", s.means);
  f.own("per_class", s.per_class);
  if (s.classes() == 0) return f;
  f.own("rows", s.rows);
  f.own("relative", s.relative);
  if (s.is_filled) f.own("filled", 1.0);
  f.view("kish", s.sizes.kish);
  f.view("coarse", s.from_float32);
  f.view("ordinary", s.ordinary);
  Matrix sizes(s.distinct.has_copies() ? 4 : 1, s.classes());
  sizes.row(0) = s.sizes.hill;
  if (s.distinct.has_copies())
    sizes.bottomRows(3) << s.distinct.sizes.kish, s.distinct.sizes.hill, s.distinct.rows;
  f.own("sizes", std::move(sizes));
  std::vector<Matrix> parts;
  Matrix heights(1, Index(s.scatters.size()));
  for (Index k = 0; k < heights.size(); ++k) {
    parts.push_back(with_scatters ? s.scatters[k].stored() : Matrix(0, s.features()));
    heights(0, k) = double(parts.back().rows());
  }
  Matrix stack =
      parts.size() == 1 ? std::move(parts[0]) : uninitialized(Index(heights.sum()), s.features());
  for (Index k = 0, first = 0; parts.size() > 1 && k < heights.size(); first += parts[k++].rows())
    stack.middleRows(first, parts[k].rows()) = parts[k];
  f.own("heights", std::move(heights));
  f.own("scatters", std::move(stack));
  return f;
}

Statistics statistics_from(const Fields& f) {
  if (f.has("parameters")) return first_version_statistics(f);
  Statistics s;
  s.per_class = count_from(f, "per_class", 0) != 0;
  if (!f.has("counts")) return s;
  s.counts = f.vector("counts");
  s.means = f.matrix("means");
  s.rows = f.number("rows", 0);
  s.relative = count_from(f, "relative", 0) != 0;
  s.is_filled = count_from(f, "filled", 0) != 0;
  s.sizes.kish = s.sizes.hill = f.vector("kish");
  s.from_float32 = f.vector("coarse");
  s.ordinary = f.vector("ordinary");
  if (f.has("sizes")) {
    const Matrix sizes = f.matrix("sizes");
    require(sizes.rows() == 1 || sizes.rows() == 4, kStatisticsMisfit);
    s.sizes.hill = sizes.row(0);
    if (sizes.rows() == 4) s.distinct = {nullptr, {sizes.row(1), sizes.row(2)}, sizes.row(3)};
  }
  const Vector heights = f.vector("heights");
  const Matrix stack = f.has("scatters") ? f.matrix("scatters") : Matrix(0, s.features());
  Index first = 0;
  for (const double height : heights) {
    require(height >= 0 && height == std::floor(height) && height <= double(stack.rows() - first),
            kStatisticsMisfit);
    s.scatters.push_back(Scatter::restored(stack.middleRows(first, Index(height))));
    first += Index(height);
  }
  require(first == stack.rows(), kStatisticsMisfit);
  s.check();
  return s;
}

Fields fields_of(const Covariance& c) {
  Fields f;
  f.own("scatter", c.scatter.stored());
  f.view("ridge", c.ridge);
  f.view("shrinkage", c.shrinkage);
  return f;
}

Covariance covariance_from(const Fields& f) {
  Vector ridge = f.vector("ridge");
  Covariance c(Scatter::restored(f.has("scatter") ? f.matrix("scatter") : Matrix(0, ridge.size())));
  c.ridge = std::move(ridge);
  c.shrinkage = f.vector("shrinkage");
  require(c.ridge.size() == c.features() && c.shrinkage.size() > 0,
          "The covariance's arrays do not fit together.");
  return c;
}

}  // namespace fisherlda
