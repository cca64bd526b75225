#pragma once

#include "runtime/devices/hpu/Instructions.h"
#include "runtime/program/Program.h"

/// What the HPU's compiler and simulator agree on.
namespace atenc::runtime::hpu {

/// Each has a queue, and finishes its jobs in the order given.
enum class Engine : std::uint8_t { Dma, Mme, Tpc };
inline constexpr std::size_t engineCount = 3;
constexpr std::string_view nameOf(Engine engine) {
  return std::array{"dma", "mme", "tpc"}[static_cast<std::size_t>(engine)];
}

/// A position in `Recipe::formulas`.
using FormulaId = std::size_t;

/// An integer that is known once a recipe is launched. A divisor of 0 counts as 1.
struct Formula {
  enum class Kind : std::uint8_t {
    /// `lhs` itself, the launch's size at `lhs`, and the turn of the `Repeat` at depth `lhs`.
    Constant,
    Size,
    Turn,
    /// Of the two earlier formulas `lhs` and `rhs`.
    Add,
    Mul,
    FloorDiv,
    Mod,
    Min,
    Max,
    Equal,
    LessEqual,
  };

  Kind kind = Kind::Constant;
  std::int64_t lhs = 0, rhs = 0;

  friend auto operator<=>(const Formula &, const Formula &) = default;
};

/// A tensor, as an engine is told of it.
struct Descriptor {
  /// An argument is one of the launch's buffers. It and the workspace are in HBM.
  enum class Base : std::uint8_t { Argument, Workspace, Sram };

  Base base = Base::Argument;
  std::size_t argument = 0;
  DType dtype = DType::F32;
  /// In bytes from the base. Strides count elements.
  FormulaId offset = 0;
  std::vector<FormulaId> sizes, strides;
};

/// Work for one engine, which writes the last of its tensors and reads the others.
/// - The DMA engine copies one tensor to another of the same sizes.
/// - The matrix engine multiplies [..., m, k] by [..., k, n] in f32, and rounds to the result.
/// - The vector cores run a program on flat tensors, of which it may also read the last.
struct Job {
  Engine engine = Engine::Dma;
  std::vector<Descriptor> tensors;
  /// For the vector cores: a position in `Image::programs`, the sizes that the program names, and
  /// the position of its first check among those of the launch.
  std::size_t program = 0;
  std::vector<FormulaId> sizes;
  std::size_t firstCheck = 0;
  Origin origin;
};

/// Sets a sync object once the engine has finished all that it has been given.
struct Signal {
  Engine engine = Engine::Dma;
  FormulaId object = 0;
};

/// Holds the engine's later jobs until the object's latest `Signal` so far, if any, has happened.
struct Wait {
  Engine engine = Engine::Dma;
  FormulaId object = 0;
};

struct Repeat;
using Command = std::variant<Job, Signal, Wait, Repeat>;

struct Repeat {
  FormulaId count = 0;
  std::vector<Command> body;
};

/// Commands that fill the engines' queues. It starts when the recipe before it has ended, and
/// finds nothing in SRAM.
struct Recipe {
  /// The symbols whose values a launch gives.
  std::vector<std::string> sizeNames;
  std::vector<Formula> formulas;
  std::vector<Command> commands;
};

/// The content of `Code::image`.
struct Image {
  /// The `Machine::description` that it was compiled for.
  std::string machine;
  std::vector<VectorProgram> programs;
  /// In the order of `Code::entries`.
  std::vector<Recipe> recipes;
};

inline constexpr std::size_t maxNesting = 64;

Blob encodeImage(const Image &image);
/// Throws `Error` if the bytes are damaged, or if `validate` does.
Image decodeImage(const Blob &bytes);
/// Throws `Error` for what is malformed, or beyond the hardware whatever the sizes.
void validate(const Image &image);

/// The image as text, for `--emit asm`.
std::string listingOf(const Image &image);

} // namespace atenc::runtime::hpu
