#include "tools/common/CommandLine.h"

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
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

void declare(CLI::App &parser, const Flag &flag) {
  if (flag.value.empty()) {
    parser.add_flag(flag.name);
    return;
  }
  // Without this check, CLI11 would take the next flag as a missing value.
  CLI::Option *option = parser.add_option(flag.name)->check([&](const std::string &value) {
    return value.empty() || value.starts_with("--") ? "expects " + flag.value : "";
  });
  option->type_name(flag.value)->take_all();
  if (flag.repeats)
    option->expected(1, -1)->allow_extra_args();
}

[[noreturn]] void refuseUnknown(const Command &command, const std::string &word) {
  std::vector<std::string> names{"--help", "--version"};
  for (const Flag &flag : command.flags)
    names.push_back(flag.name);
  std::string name = word.substr(0, word.find('='));
  throw UsageError(concat("unknown flag '", name, "'", suggestion(name, names)));
}

/// Splits each `ENTRY=PATH`. A file whose own name has `=` stays a path.
std::vector<std::pair<std::string, std::string>>
entriesAmong(const std::vector<std::string> &models) {
  std::vector<std::pair<std::string, std::string>> entries;
  for (const std::string &word : models) {
    std::size_t equals = word.find('=');
    if (std::error_code ignored;
        equals != std::string::npos && !std::filesystem::exists(word, ignored))
      entries.emplace_back(word.substr(0, equals), word.substr(equals + 1));
    else if (models.size() > 1)
      throw UsageError(
          concat("expects one model, or ENTRY=MODEL for each, but got ", joined(models)));
  }
  return entries;
}

Arguments parse(const Command &command, std::span<const std::string> words) {
  CLI::App parser;
  parser.set_help_flag();
  parser.allow_extras();
  for (const Flag &flag : command.flags)
    declare(parser, flag);
  std::vector<std::string> models, reversed(words.rbegin(), words.rend());
  parser.add_option("MODEL", models);
  // The parser would keep the `=` of `-o=FILE`.
  for (std::string &word : reversed)
    if (word.starts_with('-') && word.find('=') == 2)
      word.erase(2, 1);
  try {
    parser.parse(reversed);
  } catch (const CLI::ParseError &error) {
    throw UsageError(error.what());
  }
  for (const std::string &word : parser.remaining())
    if (word != "--")
      refuseUnknown(command, word);

  Arguments arguments;
  for (const Flag &flag : command.flags) {
    for (const std::string &value : parser.get_option(flag.name)->results()) {
      if (flag.value.empty() && value != "true")
        throw UsageError(concat(flag.name, " takes no value"));
      if (arguments.has(flag.name) && !flag.repeats)
        throw UsageError(concat(flag.name, " is given twice"));
      arguments.flags.emplace(flag.name, value);
    }
  }
  // A list flag may have swallowed the model, as in `--inputs a.npy b.npy model.pt2`.
  const std::vector<CLI::Option *> &order = parser.parse_order();
  auto list = std::find_if(order.rbegin(), order.rend(), [](const CLI::Option *option) {
    return option->get_allow_extra_args() && option->count() > 1;
  });
  if (models.empty() && list != order.rend()) {
    auto last = std::prev(arguments.flags.upper_bound((*list)->get_name()));
    models.push_back(arguments.flags.extract(last).mapped());
  }
  if (command.takesEntries)
    arguments.entries = entriesAmong(models);
  if (models.size() != 1 && arguments.entries.empty())
    throw UsageError(
        concat("expects one model, but got ", models.empty() ? "none" : joined(models)));
  arguments.model = arguments.entries.empty() ? models[0] : arguments.entries[0].second;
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
  // A single write, so that the messages of ranks that share stderr do not interleave.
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
