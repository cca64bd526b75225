#include "tools/common/CommandLine.h"

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <utility>

namespace atenc::tools {
namespace {

std::size_t editDistance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 1; i < row.size(); ++i)
      diagonal = std::exchange(
          row[i], std::min({row[i] + 1, row[i - 1] + 1, diagonal + (letter != to[i - 1])}));
  }
  return row.back();
}

void printHelp(const Command &command) {
  std::cout << "usage: " << command.name << " MODEL [flags]\n\n"
            << command.summary << "\n\nflags:\n";
  std::vector<Flag> flags = command.flags;
  flags.push_back({"--help", "", "print this text"});
  flags.push_back({"--version", "", "print the version"});
  for (const Flag &flag : flags)
    std::cout << "  " << std::left << std::setw(24) << flag.name + " " + flag.value << flag.help
              << '\n';
  std::cout << "\nexamples:\n";
  for (const std::string &example : command.examples)
    std::cout << "  " << command.name << ' ' << example << '\n';
}

const Flag &findFlag(const Command &command, const std::string &name) {
  std::vector<std::string> names{"--help", "--version"};
  for (const Flag &flag : command.flags) {
    if (flag.name == name)
      return flag;
    names.push_back(flag.name);
  }
  throw UsageError(concat("unknown flag '", name, "'", suggestion(name, names)));
}

bool looksLikeFlag(const std::string &word) { return word.size() > 1 && word[0] == '-'; }

/// Reads `--flag`, `--flag=value` or `--flag value`, and returns the number of words it took.
std::size_t parseFlag(const Flag &flag, std::span<const std::string> words, Arguments &arguments) {
  std::size_t equals = words[0].find('=');
  bool attached = equals != std::string::npos;
  bool follows =
      !attached && !flag.value.empty() && words.size() > 1 && !words[1].starts_with("--");
  std::string value = attached ? words[0].substr(equals + 1) : follows ? words[1] : "";
  if (flag.value.empty() && attached)
    throw UsageError(concat(flag.name, " takes no value"));
  if (!flag.value.empty() && value.empty())
    throw UsageError(concat("expects ", flag.value, " after ", flag.name));
  if (arguments.has(flag.name) && !flag.repeats)
    throw UsageError(concat(flag.name, " is given twice"));
  arguments.flags.emplace(flag.name, value);
  return follows ? 2 : 1;
}

Arguments parse(const Command &command, std::span<const std::string> words) {
  Arguments arguments;
  std::vector<std::string> models;
  std::string repeating;
  std::optional<decltype(arguments.flags)::iterator> lastOfList;
  for (std::size_t i = 0; i < words.size();) {
    if (words[i] == "--") {
      std::ranges::copy(words.subspan(i + 1), std::back_inserter(models));
      break;
    }
    if (looksLikeFlag(words[i])) {
      const Flag &flag = findFlag(command, words[i].substr(0, words[i].find('=')));
      repeating = flag.repeats ? flag.name : "";
      i += parseFlag(flag, words.subspan(i), arguments);
    } else if (repeating.empty()) {
      models.push_back(words[i++]);
    } else {
      lastOfList = arguments.flags.emplace(repeating, words[i++]);
    }
  }
  // As in `--inputs a.npy b.npy model.pt2`.
  if (models.empty() && lastOfList)
    models.push_back(arguments.flags.extract(*lastOfList).mapped());
  if (models.size() != 1)
    throw UsageError(
        concat("expects one model, but got ", models.empty() ? "none" : joined(models)));
  arguments.model = models[0];
  return arguments;
}

} // namespace

std::optional<std::string> Arguments::valueOf(const std::string &flag) const {
  return has(flag) ? std::optional(flags.find(flag)->second) : std::nullopt;
}

std::vector<std::string> Arguments::allOf(const std::string &flag) const {
  std::vector<std::string> values;
  for (auto [at, end] = flags.equal_range(flag); at != end; ++at)
    values.push_back(at->second);
  return values;
}

int exitStatusOf(const std::string &commandName, const std::function<void()> &body) {
  std::optional<std::string> misuse;
  Status status = guarded([&] {
    try {
      body();
    } catch (const UsageError &error) {
      misuse = error.what();
    }
    if (!std::cout.flush())
      fail(StatusCode::Io, "cannot write to standard output");
  });
  if (misuse) {
    std::cerr << "error: " << printable(*misuse) << "\nsee `" << commandName << " --help`\n";
    return 2;
  }
  // In one piece, since the ranks of a job share the stream.
  if (!status)
    std::cerr << concat("error: ", printableLines(status.message()), "\n");
  return status ? 0 : 1;
}

int execute(const Command &command, std::span<const std::string> words) {
  auto asksFor = [&](const char *flag) {
    return std::ranges::find(words, flag) < std::ranges::find(words, "--");
  };
  return exitStatusOf(command.name, [&] {
    if (asksFor("--help") || asksFor("-h"))
      printHelp(command);
    else if (asksFor("--version"))
      printVersion();
    else
      command.body(parse(command, words));
  });
}

void printVersion() { std::cout << "atenc " << ATENC_VERSION << '\n'; }

std::string suggestion(const std::string &mistyped, const std::vector<std::string> &choices) {
  auto distance = [&](const std::string &choice) { return editDistance(mistyped, choice); };
  auto closest = std::ranges::min_element(choices, {}, distance);
  if (closest == choices.end() || distance(*closest) > (mistyped.size() + 2) / 3 ||
      distance(*closest) >= mistyped.size())
    return "";
  return concat("; did you mean '", *closest, "'?");
}

void requireOneOf(const std::string &noun, const std::string &value,
                  const std::vector<std::string> &choices) {
  if (std::ranges::find(choices, value) == choices.end())
    throw UsageError(concat("unknown ", noun, " '", value, "': expects one of ", joined(choices),
                            suggestion(value, choices)));
}

std::string joined(const std::vector<std::string> &words) {
  std::string text;
  for (const std::string &word : words)
    text += (text.empty() ? "" : ", ") + word;
  return text;
}

} // namespace atenc::tools
