#include "solve/solver.hpp"

#include "scaling/normal_equations.hpp"
#include "solve/unknowns.hpp"

namespace nostra {
namespace {

class DirectSolver final : public Solver {
 public:
  explicit DirectSolver(const Backfitter& backfitter)
      : shared_(std::make_shared<Shared>(backfitter)),
        problem_(shared_->problem(*backfitter.sample().gram())) {
    // The target is the residual with the current terms put back.
    const MatrixXd& gram = *backfitter.sample().gram();
    VectorXd fitted = VectorXd::Zero(gram.rows()), products = fitted, target(problem_.x().size());
    for (Index v = 0; v < backfitter.predictors(); ++v) {
      const Index offset = backfitter.offset(v), size = backfitter.moments(v).size();
      fitted.segment(offset, size) = backfitter.coefficients().segment(offset, size);
      backfitter.residual().products(backfitter.variable(v).term, &products[offset]);
    }
    variance_ = backfitter.residual().variance() + products.dot(fitted);
    dense().add_columns(gram.data(), gram.rows(), fitted.data(), gram.cols(), products.data(),
                        gram.rows());
    variance_ += products.dot(fitted);
    shared_->reduce(products.data(), target.data());
    problem_.system().set_target(target.data());
  }

  std::unique_ptr<Solver> clone() const override { return std::make_unique<DirectSolver>(*this); }

  bool solve(std::span<const int> directions, double, double& budget) override {
    const double before = problem_.operations();
    free_.clear();
    for (std::size_t v = 0; v < directions.size(); ++v) {
      const Unknowns& unknowns = shared_->variables[v];
      for (Index k = 0; k < unknowns.count; ++k) {
        const int sign = k < unknowns.apart ? 0 : directions[v];
        problem_.constrain(shared_->starts[v] + k, sign);
        if (sign == 0) free_.push_back(shared_->starts[v] + k);
      }
    }
    problem_.admit_free();
    problem_.solve();
    budget -= problem_.operations() - before + 100.0 * problem_.x().size();
    return true;
  }

  double loss() const override { return variance_ - problem_.gain(); }

  VectorXd coefficients() const override {
    return shared_->expand(problem_.x().cwiseProduct(problem_.system().scale()));
  }

  VectorXd final_coefficients() const override {
    return shared_->expand(problem_.shared_solution(free_, shared_->starts));
  }

 private:
  struct Shared {
    explicit Shared(const Backfitter& backfitter) : size(backfitter.coefficients().size()) {
      for (Index v = 0; v < backfitter.predictors(); ++v) {
        variables.emplace_back(backfitter.moments(v), backfitter.variable(v).shape,
                               backfitter.offset(v));
        starts.push_back(starts.back() + variables.back().count);
      }
    }

    void reduce(const double* in, double* out) const {
      for (std::size_t v = 0; v < variables.size(); ++v) {
        variables[v].reduce(in + variables[v].offset, out + starts[v]);
      }
    }

    VectorXd expand(const VectorXd& u) const {
      VectorXd c = VectorXd::Zero(size);
      for (std::size_t v = 0; v < variables.size(); ++v) {
        variables[v].expand(u.data() + starts[v], &c[variables[v].offset]);
      }
      return c;
    }

    LeastSquares problem(const MatrixXd& gram) const {
      const Index count = starts.back();
      MatrixXd half(count, size), reduced(count, count);
      for (Index i = 0; i < size; ++i) reduce(&gram(0, i), half.data() + i * count);
      half.transposeInPlace();
      for (Index k = 0; k < count; ++k) reduce(&half(0, k), &reduced(0, k));
      // A column that is constant on the sample has a variance of rounding error in its mean.
      VectorXd means(count);
      for (std::size_t v = 0; v < variables.size(); ++v) {
        variables[v].reduce(variables[v].moments->means().data(), means.data() + starts[v]);
      }
      return {std::move(reduced), 1e-13 * means.array().square() + kNoiseSquare};
    }

    Index size;
    std::vector<Unknowns> variables;
    std::vector<Index> starts{0};
  };

  std::shared_ptr<const Shared> shared_;
  LeastSquares problem_;
  std::vector<Index> free_;
  double variance_;
};

class SweepingSolver final : public Solver {
 public:
  SweepingSolver(Backfitter& backfitter, const Stopping& stopping)
      : backfitter_(backfitter),
        stopping_(stopping),
        coefficients_(backfitter.coefficients()),
        loss_(backfitter.loss()) {}

  std::unique_ptr<Solver> clone() const override { return std::make_unique<SweepingSolver>(*this); }

  bool solve(std::span<const int> directions, double rival, double& budget) override {
    backfitter_.assign_predictors(coefficients_);
    for (Index v = 0; v < backfitter_.predictors(); ++v) backfitter_.demand(v, directions[v]);
    const double before = backfitter_.operations;
    stopping_.max_operations = before + budget;
    stopping_.rival = rival;
    const bool converged = converge(backfitter_, stopping_).converged;
    budget -= backfitter_.operations - before;
    coefficients_ = backfitter_.coefficients();
    loss_ = backfitter_.loss();
    for (Index v = 0; v < backfitter_.predictors(); ++v) {
      backfitter_.demand(v, backfitter_.variable(v).direction);
    }
    return converged;
  }

  double loss() const override { return loss_; }
  VectorXd coefficients() const override { return coefficients_; }

 private:
  Backfitter& backfitter_;
  Stopping stopping_;
  VectorXd coefficients_;
  double loss_;
};

}  // namespace

bool solves_directly(const Backfitter& backfitter) {
  Index size = 0;
  for (Index v = 0; v < backfitter.predictors(); ++v) size += backfitter.moments(v).size();
  return backfitter.sample().gram() && backfitter.penalty.is_zero() && size <= kMostDirect;
}

std::unique_ptr<Solver> direct_solver(const Backfitter& backfitter) {
  return std::make_unique<DirectSolver>(backfitter);
}

std::unique_ptr<Solver> sweeping_solver(Backfitter& backfitter, const Stopping& stopping) {
  return std::make_unique<SweepingSolver>(backfitter, stopping);
}

}  // namespace nostra
