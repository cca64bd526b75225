#include "tools/common/RunCommand.h"

#include "runtime/collectives/Parts.h"
#include "runtime/core/LoadedProgram.h"
#include "support/Error.h"
#include "support/Text.h"
#include "tools/common/GivenTensors.h"
#include "tools/common/Progress.h"
#include "tools/common/Simulation.h"
#include "tools/common/Timing.h"
#include "tools/common/Values.h"

#include <algorithm>
#include <charconv>
#include <iomanip>
#include <iostream>

namespace atenc::tools {
namespace {

using runtime::NamedTensors;

int threadsOf(const Arguments &arguments) {
  std::optional<std::string> text = arguments.valueOf("--threads");
  if (!text)
    return 0;
  int threads = 0;
  const char *end = text->data() + text->size();
  if (std::from_chars(text->data(), end, threads).ptr != end || threads < 1)
    throw UsageError(
        concat("expects a number of 1 or more after --threads, but got '", *text, "'"));
  return threads;
}

/// The tensor for an input that can have only one value.
std::optional<Tensor> fixedValueOf(const runtime::Input &input) {
  if (!input.value || !input.value->isConstant())
    return std::nullopt;
  Tensor tensor = orThrow(Tensor::empty(DType::I64, {}));
  *tensor.data<std::int64_t>() = input.value->offset();
  return tensor;
}

std::vector<Tensor> matchByName(std::span<const runtime::Input> inputs, const NamedTensors &given,
                                const std::string &problem) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), &runtime::Input::name);
  for (const auto &[name, tensor] : given)
    if (std::ranges::find(names, name) == names.end())
      fail(StatusCode::InvalidArgument, problem, ": the model has no input '", name,
           "'; its inputs are ", names.empty() ? "none" : joined(names), suggestion(name, names));

  std::vector<Tensor> matched;
  for (const runtime::Input &input : inputs) {
    auto found = std::ranges::find(given, input.name, &NamedTensors::value_type::first);
    std::optional<Tensor> tensor = found != given.end() ? found->second : fixedValueOf(input);
    if (!tensor)
      fail(StatusCode::InvalidArgument, problem, ": input '", input.name, "' (",
           nameOf(input.dtype), input.shape, ") is missing");
    matched.push_back(*std::move(tensor));
  }
  return matched;
}

/// For an estimate, which needs only shapes: a tensor without values for each input that has one.
NamedTensors blankInputsOf(const runtime::Program &program) {
  NamedTensors blanks;
  for (std::size_t i = 0; i < program.inputs.size(); ++i) {
    const runtime::Input &input = program.inputs[i];
    std::vector<std::int64_t> shape;
    for (const SymInt &size : runtime::wholeShapeOf(program, i))
      shape.push_back(size.constant().value_or(-1));
    if (!input.value && std::ranges::count(shape, -1) == 0)
      blanks.emplace_back(input.name, orThrow(Tensor::empty(input.dtype, shape)));
  }
  return blanks;
}

std::optional<GivenTensors> readIfGiven(const Arguments &arguments, const std::string &flag) {
  return arguments.has(flag) ? std::optional(GivenTensors(arguments.allOf(flag))) : std::nullopt;
}

void checkOutputPath(const Arguments &arguments) {
  std::filesystem::path path = arguments.valueOf("--outputs").value_or("");
  if (path.extension() == ".npy" || path.extension() == ".npz")
    throw UsageError(
        concat("--outputs writes safetensors, but the path ends in ", path.extension().string()));
  for (const char *flag : {"--outputs", "--trace"})
    expectNotTheModel(arguments, flag);
}

/// This rank's inputs: its parts of those that are `given`, or else the program's examples.
std::vector<Tensor> inputsFor(const runtime::Program &program,
                              const std::optional<GivenTensors> &given,
                              const Arguments &arguments) {
  if (!given && !program.exampleInputs.empty())
    return program.exampleInputs;
  std::span<const runtime::Input> inputs = program.inputs;
  if (program.mesh.ranks)
    inputs = inputs.first(program.mesh.inputs.size());
  std::vector<std::string> needed;
  for (const runtime::Input &input : inputs)
    if (!fixedValueOf(input))
      needed.push_back(input.name);
  return runtime::partsOfInputs(program,
                                matchByName(inputs,
                                            given ? given->namedAfter(needed)
                                            : arguments.has("--estimate") ? blankInputsOf(program)
                                                                          : NamedTensors(),
                                            given ? joined(arguments.allOf("--inputs"))
                                                  : "the model has no examples, so give --inputs"));
}

/// The outputs, and then the inputs that the run wrote to. Of several ranks, the first gets them
/// all.
NamedTensors runOnce(const Workload &workload, runtime::Profile *profile) {
  const Executable &executable = workload.executable;
  std::vector<Tensor> inputs;
  workload.job.together([&] { inputs = workload.freshInputs(); });
  std::vector<Tensor> outputs = withProgress("running", [&] {
    return runtime::LoadedProgram::of(executable).run(inputs, workload.options, profile);
  });
  NamedTensors results;
  Communicator *ranks = workload.job.ranks().get();
  auto add = [&](const TensorSpec &spec, const Tensor &part) {
    if (auto whole = ranks ? runtime::collectOnFirstRank(*ranks, part, spec.placement) : part)
      results.emplace_back(spec.name, *whole);
  };
  const runtime::Mesh &mesh = runtime::LoadedProgram::of(executable).program().mesh;
  for (std::size_t i = 0; i < (ranks ? mesh.outputs.size() : outputs.size()); ++i)
    add(executable.outputs()[i], outputs[i]);
  for (std::size_t i = 0; i < inputs.size(); ++i)
    if (executable.inputs()[i].mutated)
      add(executable.inputs()[i], inputs[i]);
  return results;
}

void report(const NamedTensors &results, const std::optional<GivenTensors> &expected,
            const Arguments &arguments) {
  if (std::optional<std::string> path = arguments.valueOf("--outputs"))
    withProgress("writing", [&] { runtime::writeSafetensors(*path, results); });
  else if (!arguments.has("--estimate"))
    for (const auto &[name, tensor] : results)
      std::cout << printable(name) << ": " << summarize(tensor) << '\n';
  if (!expected)
    return;
  std::vector<std::string> names(results.size());
  std::ranges::transform(results, names.begin(), &NamedTensors::value_type::first);
  std::cout << concat("outputs match: the largest error is ", std::setprecision(3),
                      compareOutputs(results, expected->namedAfter(names)), "\n");
}

void run(const Arguments &arguments, const std::function<Executable(const Arguments &)> &load) {
  // Whatever is wrong with the flags or the files should show before a long compile.
  RunOptions options{.threads = threadsOf(arguments)};
  checkSimulationFlags(arguments, targetOf(arguments).value_or(std::string(simulatedTarget)));
  shardRulesOf(arguments);
  checkOutputPath(arguments);
  Job job(arguments);
  options.threads = options.threads ? options.threads : job.defaultThreads();
  std::optional<GivenTensors> given, expected;
  job.together([&] {
    given = readIfGiven(arguments, "--inputs");
    expected = job.leads() ? readIfGiven(arguments, "--expect") : std::nullopt;
  });

  Stopwatch loading;
  Workload workload{.executable = load(arguments), .options = options, .job = job};
  double loadSeconds = loading.seconds();
  const runtime::Program &program = runtime::LoadedProgram::of(workload.executable).program();
  checkSimulationFlags(arguments, program.target);
  job.together([&] { workload.inputs = inputsFor(program, given, arguments); });

  std::optional<runtime::Profile> simulation =
      program.target == simulatedTarget ? simulationProfileFor(arguments) : std::nullopt;
  NamedTensors results = runOnce(workload, simulation ? &*simulation : nullptr);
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
  if (!job.ranks())
    return;
  // Last, and once all ranks have got this far, so that a job that loses one leaves no file.
  job.together([] {});
  job.together([&] {
    if (job.leads())
      report(results, expected, arguments);
  });
}

} // namespace

std::optional<std::string> targetOf(const Arguments &arguments) {
  std::optional<std::string> target = arguments.valueOf("--target");
  if (target)
    requireOneOf("target", *target, {"cpu", "cuda", "cuda-emu", "hpu-sim"});
  return target;
}

Executable loadCompiled(const Arguments &arguments) {
  std::optional<std::string> target = targetOf(arguments);
  Job job(arguments);
  Progress progress("loading");
  Executable executable = orThrow(Executable::load(job.ownPath(arguments.model), job.ranks()));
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
      .summary = "Runs a model on tensors from .safetensors, .npz or .npy files.",
      .flags = {{"--target", "TARGET", "the device (default: cpu, or what an .atenc file is for)"},
                {"--inputs", "[NAME=]FILE", "the inputs, by name (default: the model's examples)",
                 true},
                {"--outputs", "FILE", "write the outputs as safetensors, instead of a summary"},
                {"--expect", "[NAME=]FILE", "compare the outputs with these (rtol 1e-3, atol 1e-4)",
                 true},
                {"--threads", "N", "the most threads to use (default: one for each CPU)"},
                {"--bench", "", "print the time of a run"},
                {"--profile", "",
                 "print each kernel's time, and its share of the machine's limits"},
                {"--estimate", "", "for hpu-sim: print the profile alone, and compute nothing"},
                {"--trace", "FILE", "for hpu-sim: write a timeline that Perfetto opens"}},
      .examples = {exampleModel,
                   exampleModel + " --inputs in.safetensors --outputs out.safetensors",
                   exampleModel + " --inputs ids=ids.npy mask=mask.npy",
                   exampleModel + " --bench --threads 4"},
      .body = [load = std::move(load)](const Arguments &arguments) { run(arguments, load); }};
}

} // namespace atenc::tools
