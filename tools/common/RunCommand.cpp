#include "tools/common/RunCommand.h"

#include "runtime/base/Error.h"
#include "runtime/base/Text.h"
#include "runtime/collectives/Parts.h"
#include "runtime/exec/Device.h"
#include "runtime/exec/LoadedProgram.h"
#include "runtime/formats/Safetensors.h"
#include "tools/common/Comparison.h"
#include "tools/common/Destinations.h"
#include "tools/common/Elements.h"
#include "tools/common/Inputs.h"
#include "tools/common/Plugins.h"
#include "tools/common/Progress.h"
#include "tools/common/Simulation.h"
#include "tools/common/StateFile.h"
#include "tools/common/Summary.h"
#include "tools/common/Timing.h"

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <iostream>

namespace atenc::tools {
namespace {

using runtime::NamedTensors;

template <typename Number>
std::optional<Number> numberAfter(const Arguments &arguments, const std::string &flag,
                                  Number least) {
  std::optional<std::string> text = arguments.valueOf(flag);
  if (!text)
    return std::nullopt;
  Number number = 0;
  const char *end = text->data() + text->size();
  std::from_chars_result read = std::from_chars(text->data(), end, number);
  if (read.ptr != end || read.ec != std::errc() || !(number >= least))
    throw UsageError(
        concat("expects a number of ", least, " or more after ", flag, ", but got '", *text, "'"));
  return number;
}

Tolerance toleranceOf(const Arguments &arguments) {
  for (const char *flag : {"--rtol", "--atol"})
    if (arguments.has(flag) && !arguments.has("--expect"))
      throw UsageError(concat(flag, " is for --expect, which is not given"));
  return {numberAfter(arguments, "--rtol", 0.0), numberAfter(arguments, "--atol", 0.0)};
}

std::optional<GivenTensors> readIfGiven(const Arguments &arguments, const std::string &flag) {
  return arguments.has(flag) ? std::optional(GivenTensors(arguments.allOf(flag))) : std::nullopt;
}

void prepareDestinations(const Arguments &arguments) {
  std::filesystem::path path = arguments.valueOf("--outputs").value_or("");
  if (path.extension() == ".npy" || path.extension() == ".npz")
    throw UsageError(
        concat("--outputs writes safetensors, but the path ends in ", path.extension().string()));
  checkDestinations(arguments);
  reserveStandardOutput(arguments, "--outputs", /*isBinary=*/true);
  reserveStandardOutput(arguments, "--trace", /*isBinary=*/false);
}

/// Whether the command only measures time, so that the outputs' values do not matter.
bool onlyMeasures(const Arguments &arguments) {
  auto has = [&](const char *flag) { return arguments.has(flag); };
  return std::ranges::any_of(std::array{"--bench", "--profile", "--estimate", "--trace"}, has) &&
         !has("--outputs") && !has("--expect") && !has("--state");
}

/// Gives this rank its parts of the whole inputs that `make` gives.
void setInputs(Workload &workload, const std::function<std::vector<Tensor>()> &make) {
  workload.job.together(
      [&] { workload.inputs = runtime::partsOfInputs(workload.entry(), make()); });
}

/// The outputs, and then the inputs that the run wrote to. Of several ranks, the first gets them
/// all.
NamedTensors runOnce(const Workload &workload, runtime::Profile *profile) {
  const EntrySpec &specs = workload.spec();
  std::vector<Tensor> inputs;
  workload.job.together([&] { inputs = workload.freshInputs(); });
  std::vector<Tensor> outputs =
      withProgress("running", [&] { return workload.run(inputs, profile); });
  NamedTensors results;
  Communicator *ranks = workload.job.ranks().get();
  auto add = [&](const TensorSpec &spec, const Tensor &part) {
    if (auto whole = ranks ? runtime::collectOnFirstRank(*ranks, part, spec.placement) : part)
      results.emplace_back(spec.name, *whole);
  };
  const runtime::Mesh &mesh = workload.entry().mesh;
  for (std::size_t i = 0; i < (ranks ? mesh.outputs.size() : outputs.size()); ++i)
    add(specs.outputs[i], outputs[i]);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (specs.inputs[i].mutated)
      add(specs.inputs[i], inputs[i]);
  return results;
}

/// Runs once on synthesised inputs, and leaves them in `workload`. A model may check values such as
/// indices, so this tries several fillings.
void runOnMadeUpInputs(Workload &workload, std::optional<runtime::Profile> &simulation) {
  const std::optional<runtime::Profile> unused = simulation;
  bool needsValues = !simulation || !simulation->estimateOnly;
  std::vector<Tensor> whole;
  Status status;
  for (Filling filling : {Filling{1, true}, {0, true}, {1, false}, {0, false}}) {
    setInputs(workload, [&] {
      return whole = makeUpInputs(workload.entry(),
                                  needsValues ? std::optional(filling) : std::nullopt);
    });
    simulation = unused;
    status = guarded([&] { runOnce(workload, simulation ? &*simulation : nullptr); });
    if (status.code() != StatusCode::CheckFailed)
      break;
  }
  if (status.code() == StatusCode::CheckFailed || status.code() == StatusCode::InvalidArgument)
    status = status.withContext("the model refuses made-up inputs, so give --inputs");
  orThrow(status);
  std::vector<std::string> types;
  for (const Tensor &input : whole)
    types.push_back(concat(workload.entry().inputs[types.size()].name, " ", typeOf(input)));
  if (workload.job.leads())
    std::cout << "made-up inputs: " << printable(joined(types)) << '\n';
}

/// Checks `results` against `expected`, and returns the largest error.
double compare(const NamedTensors &results, const GivenTensors &expected,
               const Tolerance &tolerance) {
  std::vector<GivenTensors::Wanted> names;
  for (const auto &[name, tensor] : results)
    names.push_back({name});
  std::vector<std::optional<Tensor>> wanted = expected.match(names, "output");
  double largest = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto &[name, tensor] = results[i];
    if (!wanted[i])
      fail(StatusCode::CheckFailed, "the model gives ", name, ", but --expect has no such tensor");
    largest = std::max(largest, compareOutput(name, tensor, *wanted[i], tolerance));
  }
  return largest;
}

void report(const NamedTensors &results, const std::optional<GivenTensors> &expected,
            const Arguments &arguments) {
  if (std::optional<std::string> path = destinationOf(arguments, "--outputs"))
    withProgress("writing", [&] { runtime::writeSafetensors(*path, results); });
  else if (!arguments.has("--estimate"))
    for (const auto &[name, tensor] : results)
      std::cout << printable(name) << ": " << summarize(tensor) << '\n';
  if (expected)
    std::cout << concat("outputs match: the largest error is ", std::setprecision(3),
                        compare(results, *expected, toleranceOf(arguments)), "\n");
}

std::size_t entryOf(const Arguments &arguments, const Executable &executable) {
  std::vector<std::string> names;
  for (const EntrySpec &entry : executable.entries())
    names.push_back(entry.name);
  std::optional<std::string> name = arguments.valueOf("--entry");
  if (name)
    requireOneOf("entry", *name, names);
  else if (names.size() > 1)
    throw UsageError(concat("expects --entry with one of ", joined(names)));
  return runtime::LoadedProgram::of(executable).positionOf(name);
}

void run(const Arguments &arguments, const std::function<Executable(const Arguments &)> &load) {
  // Whatever is wrong with the flags or the files should show before a long compile.
  std::optional<int> threads = numberAfter(arguments, "--threads", 1);
  auto seed = numberAfter<std::uint64_t>(arguments, "--seed", 0);
  toleranceOf(arguments);
  checkSimulationFlags(arguments, targetOf(arguments).value_or(std::string(simulatedTarget)));
  shardRulesOf(arguments);
  prepareDestinations(arguments);
  Job job(arguments);
  RunOptions options{.threads = threads.value_or(job.defaultThreads())};
  std::optional<GivenTensors> given, expected;
  job.together([&] {
    given = readIfGiven(arguments, "--inputs");
    expected = job.leads() ? readIfGiven(arguments, "--expect") : std::nullopt;
  });

  StateFile stateFile(arguments, job);

  Stopwatch loading;
  Executable executable = load(arguments);
  std::size_t position = entryOf(arguments, executable);
  std::optional<Session> session;
  job.together([&] { session = stateFile.open(executable, seed); });
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): or else `together` has thrown
  Workload workload{.session = *session, .position = position, .options = options, .job = job};
  double loadSeconds = loading.seconds();
  const runtime::Program &program = workload.program();
  const runtime::EntryPoint &entry = workload.entry();
  if (!program.stateSlots.empty() && (arguments.has("--bench") || arguments.has("--profile")) &&
      !arguments.has("--estimate"))
    job.together([&] { workload.firstState = orThrow(workload.session.state()); });
  checkSimulationFlags(arguments, program.target);
  std::optional<runtime::Profile> simulation =
      program.target == simulatedTarget ? simulationProfileFor(arguments) : std::nullopt;

  bool lacksInputs = !given && entry.exampleInputs.empty() && needsInputs(entry);
  if (lacksInputs && !onlyMeasures(arguments))
    fail(StatusCode::InvalidArgument, "the model has no example inputs, so give --inputs; ",
         "--bench alone makes up its own");
  NamedTensors results;
  if (lacksInputs) {
    runOnMadeUpInputs(workload, simulation);
  } else {
    if (given || entry.exampleInputs.empty())
      setInputs(workload, [&] { return inputsFrom(given.value_or(GivenTensors({})), entry); });
    else
      workload.inputs = entry.exampleInputs;
    results = runOnce(workload, simulation ? &*simulation : nullptr);
  }
  // Taken before any timing repeats the run, and written last, so that a command that fails can be
  // given again.
  State state;
  if (stateFile.isGiven())
    job.together([&] { state = orThrow(workload.session.state()); });

  if (!job.ranks())
    report(results, expected, arguments);
  if (arguments.has("--bench")) {
    if (job.leads())
      std::cout << "prepare: " << durationText(loadSeconds) << '\n';
    printBenchmark(workload);
  }
  if (simulation)
    job.together([&] {
      if (job.leads())
        reportSimulation(arguments, *simulation);
    });
  else if (arguments.has("--profile"))
    printProfile(workload);
  if (job.ranks()) {
    // Write last, after a barrier, so that a job that loses a rank leaves no output file.
    job.together([] {});
    job.together([&] {
      if (job.leads())
        report(results, expected, arguments);
    });
  }
  if (stateFile.isGiven())
    job.together([&] { stateFile.write(state); });
}

} // namespace

std::optional<std::string> targetOf(const Arguments &arguments) {
  std::optional<std::string> target = arguments.valueOf("--target");
  if (target)
    requireOneOf("target", *target, runtime::Device::targets());
  return target;
}

Executable loadCompiled(const Arguments &arguments) {
  std::optional<std::string> target = targetOf(arguments);
  Job job(arguments);
  Progress progress("loading");
  Executable executable = orThrow(
      Executable::load(job.ownPath(arguments.model), job.ranks(), {.map = arguments.has("--map")}));
  const std::string &compiledFor = runtime::LoadedProgram::of(executable).program().target;
  if (target && *target != compiledFor)
    fail(StatusCode::InvalidArgument, arguments.model, ": expects code for ", *target,
         ", but it was compiled for ", compiledFor);
  return executable;
}

Command runCommand(std::string name, const std::string &exampleModel,
                   std::function<Executable(const Arguments &)> load) {
  return {
      .name = std::move(name),
      .summary = "Runs a model on tensors from .safetensors, .npz, .npy or torch.save files.",
      .flags = {{"--target", "TARGET", "the device (default: cpu, or what an .atenc file is for)"},
                {"--entry", "NAME", "the entry to run, if the model has several"},
                {"--state", "FILE", "read the model's state from here if it exists, then write it"},
                {"--seed", "N", "for random ops (default: that of --state, or 0)"},
                {"--inputs", "[NAME=]FILE", "the inputs, by name (default: the model's examples)",
                 true},
                {"--outputs", "FILE", "write the outputs as safetensors, instead of a summary"},
                {"--expect", "[NAME=]FILE", "compare the outputs with these", true},
                {"--rtol", "X", "for --expect: the relative tolerance (default: by the dtype)"},
                {"--atol", "X", "for --expect: the absolute one (default: by the dtype and scale)"},
                {"--map", "", "leave an .atenc file's weights in the file, shared and unchecked"},
                {"--plugin", "FILE.so", "load the custom ops that a shared library defines", true},
                {"--threads", "N", "the most threads to use (default: one for each CPU)"},
                {"--bench", "", "print the time of a run"},
                {"--profile", "",
                 "print each kernel's time, and its share of the machine's limits"},
                {"--estimate", "", "for hpu-sim: print the profile alone, and compute nothing"},
                {"--trace", "FILE", "for hpu-sim: write a timeline that Perfetto opens"}},
      .examples = {exampleModel + " --inputs in.safetensors --outputs out.safetensors",
                   exampleModel + " --inputs ids=ids.npy mask=mask.npy",
                   exampleModel + " --inputs in.safetensors --state chat.safetensors",
                   exampleModel + " --bench --threads 4"},
      .body = [load = std::move(load)](const Arguments &arguments) {
        for (const std::string &plugin : arguments.allOf("--plugin"))
          loadPlugin(plugin);
        run(arguments, load);
      }};
}

} // namespace atenc::tools
