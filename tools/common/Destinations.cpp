#include "tools/common/Destinations.h"

#include "runtime/base/FileKind.h"
#include "runtime/formats/Safetensors.h"
#include "tools/common/GivenTensors.h"
#include "tools/common/Job.h"

#include <iostream>
#include <sys/stat.h>
#include <unistd.h>

namespace atenc::tools {
namespace {

namespace fs = std::filesystem;

struct NamedFile {
  /// How error messages refer to the file, such as "the model" or "--trace".
  std::string role;
  fs::path path;
};

/// Follows links. False for a character device: a terminal or /dev/null may safely be named twice.
bool isSameFile(const fs::path &lhs, const fs::path &rhs) {
  struct stat left{}, right{};
  return stat(lhs.c_str(), &left) == 0 && stat(rhs.c_str(), &right) == 0 &&
         left.st_dev == right.st_dev && left.st_ino == right.st_ino && !S_ISCHR(left.st_mode);
}

bool isSameNewFile(const fs::path &lhs, const fs::path &rhs) {
  std::error_code error;
  return !fs::exists(lhs, error) &&
         fs::weakly_canonical(fs::absolute(lhs, error), error) ==
             fs::weakly_canonical(fs::absolute(rhs, error), error) &&
         !error;
}

bool isText(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         runtime::kindOf(runtime::InputFile(path).head().bytes) == runtime::FileKind::Text;
}

std::vector<NamedFile> filesRead(const Arguments &arguments, const Job &job) {
  std::vector<NamedFile> files;
  std::vector<std::string> models = job.pathsOfAllRanks(arguments.model);
  for (const auto &[entry, path] : arguments.entries)
    models.push_back(path);
  for (const std::string &model : models) {
    files.push_back({"the model", model});
    if (Result<bool> hasWeights = guarded([&] { return isText(model); }); hasWeights && *hasWeights)
      files.push_back({"the model's weights", runtime::weightsPathOf(model)});
  }
  for (const std::string &word : arguments.allOf("--inputs"))
    files.push_back({"the inputs", TensorSource(word).path});
  for (const std::string &word : arguments.allOf("--expect"))
    files.push_back({"the expected values", TensorSource(word).path});
  for (const std::string &word : arguments.allOf("--machine"))
    files.push_back({"the machine's description", word});
  return files;
}

} // namespace

std::optional<std::string> destinationOf(const Arguments &arguments, const std::string &flag) {
  std::optional<std::string> path = arguments.valueOf(flag);
  if (path && (*path == "-" || descriptorNamedBy(*path) == STDOUT_FILENO))
    return std::string(standardOutput);
  return path;
}

void checkDestinations(const Arguments &arguments, const std::optional<fs::path> &implied) {
  Job job(arguments);
  std::vector<NamedFile> read = filesRead(arguments, job), written;
  for (const char *flag : {"-o", "--outputs", "--state", "--trace", "--graph"})
    if (std::optional<std::string> pattern = destinationOf(arguments, flag))
      for (const std::string &path : job.pathsOfAllRanks(*pattern))
        written.push_back({flag, path});
  if (implied)
    written.push_back({"the weights beside the text", *implied});

  for (const NamedFile &file : written) {
    for (const NamedFile &source : read)
      if (isSameFile(file.path, source.path))
        throw UsageError(
            concat(file.role, " would overwrite ", source.role, " '", source.path.string(), "'"));
    for (const NamedFile &other : written)
      if (other.role != file.role &&
          (isSameFile(file.path, other.path) || isSameNewFile(file.path, other.path)))
        throw UsageError(
            concat(file.role, " and ", other.role, " would both go to '", file.path.string(), "'"));
  }
}

void reserveStandardOutput(const Arguments &arguments, const std::string &flag, bool isBinary) {
  if (destinationOf(arguments, flag) != standardOutput)
    return;
  if (isBinary && isatty(STDOUT_FILENO))
    throw UsageError(concat(flag, " writes binary data, but standard output is a terminal"));
  std::cout.rdbuf(std::cerr.rdbuf());
}

void writeFile(const fs::path &path, std::string_view content) {
  AtomicFile file(path);
  file.write(std::as_bytes(std::span(content)));
  file.commit();
}

} // namespace atenc::tools
