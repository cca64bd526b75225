#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace atenc::tools {

/// A mistake in the command line itself, as opposed to an `Error` in the model or the data.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

struct Flag {
  std::string name;
  /// What the help calls its value; empty if it takes none.
  std::string value;
  std::string help;
  /// The flag may be repeated, and takes all the words up to the next flag as values.
  bool repeats = false;
};

struct Arguments {
  /// The first model's path.
  std::string model;
  /// Set if the models are given as `ENTRY=PATH`.
  std::vector<std::pair<std::string, std::string>> entries;
  std::multimap<std::string, std::string> flags;

  bool has(const std::string &flag) const { return flags.contains(flag); }
  std::optional<std::string> valueOf(const std::string &flag) const;
  std::vector<std::string> allOf(const std::string &flag) const;
};

/// A subcommand that acts on one model.
struct Command {
  /// As typed, such as `atenc run`.
  std::string name;
  std::string summary;
  std::vector<Flag> flags;
  /// Example arguments, which the help prints after `name`.
  std::vector<std::string> examples;
  /// Whether it takes several models, each as `ENTRY=PATH`.
  bool takesEntries = false;
  std::function<void(const Arguments &)> body;
};

/// Runs `body`, reports what it throws on standard error, and returns the exit status: 0, 1 for an
/// `Error`, or 2 for a `UsageError`.
int exitStatusOf(const std::string &commandName, const std::function<void()> &body);

/// Parses the words that follow the command's name, runs it, and returns the exit status.
int execute(const Command &command, std::span<const std::string> words);

void printVersion();

/// `; did you mean 'x'?` for the closest choice, or nothing if none is close.
std::string suggestion(const std::string &mistyped, const std::vector<std::string> &choices);

/// Throws `UsageError` unless `value` is one of the choices.
void requireOneOf(const std::string &noun, const std::string &value,
                  const std::vector<std::string> &choices);

/// The words, with commas between them.
std::string joined(const std::vector<std::string> &words);

} // namespace atenc::tools
