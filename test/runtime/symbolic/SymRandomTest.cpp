#include "test/runtime/symbolic/SymFixture.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <random>

namespace atenc {
namespace {

constexpr std::size_t pointCount = 24;
/// Keeps every value exact in a double, which is what the expected values are computed in.
constexpr double largest = 1e6;

/// An expression, and its value at each point. NaN marks a point where it has none.
struct Sample {
  SymInt expression;
  std::array<double, pointCount> values{};
};

struct Operation {
  const char *name;
  SymInt (*build)(const SymInt &, const SymInt &);
  double (*compute)(double, double);
};

using Arg = const SymInt &;
double remainderOf(double a, double b) { return a - b * std::floor(a / b); }
double truth(bool holds) { return holds ? 1 : 0; }

const std::array<Operation, 10> operations{{
    {"add", [](Arg a, Arg b) { return a + b; }, [](double a, double b) { return a + b; }},
    {"mul", [](Arg a, Arg b) { return a * b; }, [](double a, double b) { return a * b; }},
    {"floordiv", floorDiv, [](double a, double b) { return std::floor(a / b); }},
    {"mod", mod, remainderOf},
    {"sub", [](Arg a, Arg b) { return a - b; }, [](double a, double b) { return a - b; }},
    {"min", min, [](double a, double b) { return std::min(a, b); }},
    {"max", max, [](double a, double b) { return std::max(a, b); }},
    {"eq", eq, [](double a, double b) { return truth(a == b); }},
    {"le", le, [](double a, double b) { return truth(a <= b); }},
    {"lt", lt, [](double a, double b) { return truth(a < b); }},
}};
enum OperationIndex : std::uint8_t { Add, Mul, FloorDiv, Mod, Sub };

/// Grows a pool of random expressions, and checks each against plain arithmetic.
class Grower {
public:
  explicit Grower(unsigned seed) : random_(seed) {
    for (int value : {1, 2, 3, 4, 8, -2})
      pool_.push_back(constant(value));
    addSymbol("s", {1, Range::infinity});
    addSymbol("t", {2, 6});
    addSymbol("u", {0, Range::infinity});
    addSymbol("x", {});
    addSymbol("y", {Range::minusInfinity, 1});
  }

  void grow() {
    std::int64_t choice = below(12);
    if (choice == 0)
      addIndex(pick());
    else if (choice == 1)
      addDigits(pick(), pick(), pick());
    else if (choice == 2)
      addReshape(pick(), pick());
    else if (choice == 3)
      compareNearby(pick(), pick());
    else
      keep(apply(below(operations.size()), pick(), pick()));
  }

  int checks = 0;

private:
  std::int64_t below(std::uint64_t count) { return static_cast<std::int64_t>(random_() % count); }
  Sample pick() { return pool_[below(pool_.size())]; }

  static Sample constant(std::int64_t value) {
    Sample sample{value};
    sample.values.fill(static_cast<double>(value));
    return sample;
  }

  void addSymbol(const char *name, Range range) {
    Sample sample{SymInt::symbol(name, range)};
    for (double &value : sample.values)
      value = static_cast<double>(std::clamp(below(16) - 6, range.min, range.max));
    symbols_[name] = sample;
    pool_.push_back(sample);
  }

  /// Its values favour both ends, where a wrong bound shows.
  Sample addIndex(const Sample &extent) {
    std::string name = concat("i", symbols_.size());
    Sample sample{SymInt::index(name, extent.expression)};
    for (std::size_t point = 0; point < pointCount; ++point) {
      double count = extent.values[point];
      double wanted = count >= 1 ? static_cast<double>(below(2 * std::llround(count) + 1)) : 0;
      sample.values[point] =
          count >= 1 ? std::clamp(wanted - std::floor(count / 2), 0.0, count - 1) : NAN;
    }
    symbols_[name] = sample;
    keep(sample);
    return sample;
  }

  void addDigits(const Sample &value, const Sample &low, const Sample &high) {
    Sample quotient = apply(FloorDiv, value, low);
    Sample upper = below(2) == 0 ? quotient : apply(Mod, quotient, high);
    keep(apply(Add, apply(Mul, upper, low), apply(Mod, value, low)));
  }

  void addReshape(const Sample &rows, const Sample &columns) {
    Sample row = addIndex(rows), column = addIndex(columns);
    Sample position = apply(Add, apply(Mul, row, columns), column);
    Sample divisor = apply(Mul, below(2) == 0 ? columns : rows, pick());
    keep(apply(FloorDiv, position, divisor));
    keep(apply(Mod, position, divisor));
    compareNearby(position, apply(Mul, rows, columns));
  }

  /// A result against its own operands, where proofs exist and can be off by one.
  void compareNearby(const Sample &lhs, const Sample &rhs) {
    Sample result = apply(below(7), lhs, rhs);
    for (std::size_t operation = 7; operation < operations.size(); ++operation) {
      apply(operation, lhs, apply(Add, rhs, constant(below(3) - 1)));
      apply(operation, result, apply(Add, rhs, constant(below(3) - 1)));
      apply(operation, apply(Add, lhs, constant(below(3) - 1)), result);
    }
  }

  Sample apply(std::size_t which, const Sample &lhs, const Sample &rhs) {
    const Operation &operation = operations[which];
    if ((which == FloorDiv || which == Mod) && rhs.expression == 0)
      return lhs;
    Sample result{operation.build(lhs.expression, rhs.expression)};
    for (std::size_t point = 0; point < pointCount; ++point) {
      double a = lhs.values[point], b = rhs.values[point], value = operation.compute(a, b);
      result.values[point] = !std::isnan(a + b) && std::abs(value) < largest ? value : NAN;
    }
    EXPECT_TRUE(agrees(result)) << operation.name << "(" << lhs.expression << ", " << rhs.expression
                                << ") = " << result.expression;
    return result;
  }

  testing::AssertionResult agrees(const Sample &sample) {
    Range range = sample.expression.range();
    for (std::size_t point = 0; point < pointCount; ++point) {
      if (std::isnan(sample.values[point]))
        continue;
      ++checks;
      std::int64_t actual = sample.expression.evaluate(
          [&](const Atom &atom) { return std::llround(symbols_.at(atom.name).values[point]); });
      if (actual != std::llround(sample.values[point]) || actual < range.min || actual > range.max)
        return testing::AssertionFailure()
               << "expected " << sample.values[point] << " in [" << range.min << ", " << range.max
               << "], but it is " << actual;
    }
    return testing::AssertionSuccess();
  }

  void keep(const Sample &sample) {
    auto defined = std::ranges::count_if(sample.values, [](double v) { return !std::isnan(v); });
    if (defined > 4 && !sample.expression.isConstant() && sample.expression.str().size() < 80)
      pool_.push_back(sample);
  }

  std::mt19937 random_;
  std::vector<Sample> pool_;
  std::map<std::string, Sample> symbols_;
};

TEST(SymRandomTest, ExpressionsAgreeWithPlainArithmetic) {
  for (unsigned seed = 0; seed < 50 && !HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    Grower grower(seed);
    for (int step = 0; step < 100 && !HasFailure(); ++step)
      grower.grow();
    EXPECT_GT(grower.checks, 1000);
  }
}

} // namespace
} // namespace atenc
