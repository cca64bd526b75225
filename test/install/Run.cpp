// run-in-cpp MODEL.atenc: prints the bytes of the first output for the example inputs.

#include <atenc/Executable.h>

#include <iostream>

int main(int, char **argv) {
  auto executable = atenc::Executable::load(argv[1]);
  auto outputs = executable ? executable->run(executable->exampleInputs()) : executable.status();
  auto output = outputs ? outputs->front().contiguous() : outputs.status();
  if (output)
    std::cout.write(output->data<char>(), output->numel() * bytesOf(output->dtype()));
  std::cerr << output.status().message();
  return !output;
}
