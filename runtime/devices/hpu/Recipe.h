#pragma once

#include "runtime/devices/hpu/Instructions.h"
#include "runtime/program/Program.h"

/// The format that the HPU's compiler emits and its simulator executes.
namespace atenc::runtime::hpu {

/// The DMA engine, the matrix engine (MME) and the vector cores (TPC). Each has an in-order queue.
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
    /// Leaves: the constant `lhs`, the launch's size at index `lhs`, and the iteration number of
    /// the `Repeat` at nesting depth `lhs`.
    Constant,
    Size,
    Turn,
    /// Binary operators, whose `lhs` and `rhs` are the ids of earlier formulas.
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

/// Describes a strided tensor to an engine.
struct Descriptor {
  /// An `Argument` is one of the launch's buffers. Arguments and the workspace are in HBM.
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
  /// For the vector cores: an index into `Image::programs`, the program's size arguments, and the
  /// index of its first check in `Launch::checks`.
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

/// Blocks the engine's later jobs until the latest preceding `Signal` of the object, if any, fires.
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

/// The commands of one launch, which fill the engines' queues. A recipe starts when the previous
/// one has ended, and inherits nothing in SRAM.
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
/// Throws `Error` if the image is malformed, or exceeds the hardware's limits at any sizes.
void validate(const Image &image);

/// The image as text, for `--emit asm`.
std::string listingOf(const Image &image);

} // namespace atenc::runtime::hpu
