// run-in-c MODEL.atenc: prints the bytes of the first output, of f32, for the example inputs.

#include <atenc/c.h>

#include <stdio.h>

int main(int argc, char **argv) {
  AtencExecutable *executable = NULL;
  AtencTensors *outputs = NULL;
  AtencError *error = atencLoad(argv[1], &executable);
  if (!error)
    error = atencRun(executable, atencExampleInputs(executable), 0, &outputs);
  if (error) {
    (void)fputs(error->message, stderr);
    return 1;
  }
  const AtencTensor *output = &outputs->items[0];
  size_t count = 1;
  for (int32_t dim = 0; dim < output->rank; ++dim)
    count *= output->shape[dim];
  return fwrite(output->data, sizeof(float), count, stdout) != count;
}
